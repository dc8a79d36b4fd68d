-- The conversation in which an action or a statement was made, if it comes from a trace.
ALTER TABLE findings ADD COLUMN conversation TEXT;
CREATE INDEX findings_by_conversation ON findings (conversation) WHERE conversation IS NOT NULL;

-- What matters of each span that the server has received, kept for a week for the rest of its
-- conversation to arrive.
CREATE TABLE received_spans (
    agent       TEXT NOT NULL,
    trace       TEXT NOT NULL,
    span        TEXT NOT NULL,
    session     TEXT,
    names       TEXT NOT NULL, -- of the agent, in the trace
    place       TEXT NOT NULL,
    audited     INTEGER NOT NULL, -- whether it has a mapped call or a statement
    steps       TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    taken_in    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (agent, trace, span)
) STRICT;
