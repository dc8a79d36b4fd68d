-- Who is to deal with the finding.
ALTER TABLE findings ADD COLUMN assignee TEXT;
-- Whether it is confirmed and still open. Version 0.1.0 closed what it confirmed, so those have 0.
ALTER TABLE findings ADD COLUMN unresolved INTEGER NOT NULL DEFAULT 0;
-- A FAIL's impact, as JSON: its shares of the money at risk, and the other records and actions of
-- its event. `at_risk` is null until they have been worked out.
ALTER TABLE findings ADD COLUMN at_risk TEXT;
ALTER TABLE findings ADD COLUMN related TEXT;

CREATE INDEX findings_assigned ON findings (assignee) WHERE assignee IS NOT NULL;
CREATE INDEX findings_unresolved ON findings (verdict) WHERE unresolved;
CREATE INDEX findings_stale ON findings (review) WHERE stale;
CREATE INDEX findings_unassessed ON findings (verdict) WHERE verdict = 'FAIL' AND at_risk IS NULL;
CREATE INDEX findings_related ON findings (related) WHERE related IS NOT NULL;
CREATE INDEX findings_by_subject ON findings (subject);

DROP INDEX findings_by_kind;
-- Counting findings, by day too, needs only this index and no sorting.
CREATE INDEX findings_by_kind ON findings (
    verdict, review, stale, agent, check_name, claim, first_run, substr(acted_at, 1, 10), acted_at,
    unresolved, severity
);

DROP INDEX findings_worst_first;
-- It is read backwards. So a later action goes after an earlier one, which fills the pages.
CREATE INDEX findings_worst_first ON findings (
    NOT (review IS NULL OR review = 'reopened' OR unresolved) DESC,
    instr('FAIL UNKNOWN PENDING PASS', verdict) DESC,
    instr('critical high medium low', severity) DESC,
    acted_at
);

-- Append-only: comments and assignments. Neither is a review.
CREATE TABLE comments (
    id     INTEGER PRIMARY KEY,
    action INTEGER NOT NULL,
    at     TEXT NOT NULL,
    kind   TEXT NOT NULL, -- comment or assignment
    text   TEXT NOT NULL, -- of an assignment, the assignee; empty for nobody
    by     TEXT NOT NULL,
    user   TEXT NOT NULL
) STRICT;
CREATE INDEX comments_by_action ON comments (action);
