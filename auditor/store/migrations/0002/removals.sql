-- Append-only: each decision to erase a text or to prune old findings.
CREATE TABLE removals (
    id     INTEGER PRIMARY KEY,
    kind   TEXT NOT NULL, -- erase or prune
    at     TEXT NOT NULL,
    reason TEXT NOT NULL,
    by     TEXT NOT NULL,
    before TEXT -- for pruning, the time that was given
) STRICT;

-- Append-only: what each erased text is recognised by, so that it is never stored again.
CREATE TABLE erased_texts (
    id      INTEGER PRIMARY KEY,
    removal INTEGER NOT NULL,
    length  INTEGER NOT NULL, -- of its letters and digits
    digest  BLOB NOT NULL     -- of those, keyed with the digest key
) STRICT;

-- A frozen action keeps its finding and its matches, and is never judged again. Its evidence has
-- been erased, or it is all that is left of a pruned action.
ALTER TABLE actions ADD COLUMN frozen INTEGER NOT NULL DEFAULT 0;

-- A hash of each pruned report's agent and id, and the times at which a report with those is taken
-- to be of the same action. So an old log does not bring it back. A second row has a hash of what
-- the report says, by which a trace of the same call is known.
CREATE TABLE pruned_reports (
    hash  INTEGER NOT NULL,
    start INTEGER NOT NULL,
    end   INTEGER NOT NULL,
    PRIMARY KEY (hash, start, end)
) STRICT, WITHOUT ROWID;

-- A hash of the id of each record that a pruned action accounted for, or that a pruned finding
-- showed to be unreported.
CREATE TABLE pruned_records (
    stream  INTEGER NOT NULL,
    hash    INTEGER NOT NULL,
    claimed INTEGER NOT NULL,
    PRIMARY KEY (hash, stream)
) STRICT, WITHOUT ROWID;

-- The periods from which records were pruned. Earlier readings no longer cover them.
CREATE TABLE pruned_periods (
    stream INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    end    INTEGER NOT NULL,
    at     INTEGER NOT NULL
) STRICT;
CREATE INDEX pruned_periods_by_stream ON pruned_periods (stream);
