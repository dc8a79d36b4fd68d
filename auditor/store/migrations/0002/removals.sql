-- Append-only: each decision to erase a text or to prune old findings.
CREATE TABLE removals (
    id     INTEGER PRIMARY KEY,
    kind   TEXT NOT NULL, -- erase or prune
    at     TEXT NOT NULL,
    reason TEXT NOT NULL,
    by     TEXT NOT NULL,
    before TEXT -- for pruning, the time that was given
) STRICT;
