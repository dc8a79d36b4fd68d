-- Times are ISO 8601 text where people query them, and microseconds since 1970 elsewhere.
-- Amounts are text inside JSON, never floats.
-- SQLite stores each CREATE statement with the comments inside it, so never edit one.

CREATE TABLE findings (
    action_id   TEXT NOT NULL,
    check_name  TEXT NOT NULL,
    agent       TEXT NOT NULL,
    subject     TEXT,
    verdict     TEXT NOT NULL,
    final       INTEGER NOT NULL,
    claim       TEXT NOT NULL,
    reported    TEXT,
    observed    TEXT,
    severity    TEXT,
    headline    TEXT NOT NULL,
    acted_at    TEXT NOT NULL,
    checked_at  TEXT NOT NULL,
    watch_until TEXT NOT NULL,
    run_id      INTEGER NOT NULL,
    first_run   INTEGER NOT NULL,
    stale       INTEGER NOT NULL,
    origin      TEXT NOT NULL,
    policy      TEXT NOT NULL,
    amount      TEXT,
    currency    TEXT,
    review      TEXT,
    flagged     TEXT NOT NULL,
    notes       TEXT NOT NULL,
    PRIMARY KEY (action_id, agent)
) STRICT;
-- Counting findings needs only this index.
CREATE INDEX findings_by_kind
    ON findings (verdict, review, stale, agent, check_name, claim, first_run, acted_at);
CREATE INDEX findings_worst_first ON findings (
    NOT (review IS NULL OR review = 'reopened'),
    instr('FAIL UNKNOWN PENDING PASS', verdict),
    instr('critical high medium low', severity),
    acted_at DESC
);

CREATE TABLE runs (
    id         INTEGER PRIMARY KEY,
    command    TEXT NOT NULL,
    version    TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    settings   TEXT NOT NULL, -- their hash
    taken      INTEGER,       -- the last row of the ledger that it knew
    sources    TEXT,          -- each one's type, address and record types, and how far behind it was
    summary    TEXT           -- null unless it finished
) STRICT;

CREATE TABLE settings (hash TEXT PRIMARY KEY, document TEXT NOT NULL) STRICT;

CREATE TABLE policies (hash TEXT PRIMARY KEY, document TEXT NOT NULL) STRICT;

-- Append-only: what agents, and people at `auditor check`, reported.
CREATE TABLE ledger (
    id          INTEGER PRIMARY KEY,
    batch       INTEGER NOT NULL, -- the same for rows that came together, and rising
    received_at INTEGER NOT NULL,
    origin      TEXT NOT NULL,
    agent       TEXT NOT NULL,
    action_id   TEXT NOT NULL,
    at          INTEGER NOT NULL,
    status      TEXT NOT NULL,
    action      TEXT NOT NULL, -- or the check
    target      TEXT NOT NULL, -- or the first id
    report      TEXT NOT NULL,
    extra       TEXT, -- the row's other fields
    place       TEXT, -- its file and line; null if it came by the server
    outage      INTEGER NOT NULL -- whether it is a failure that reads like one
) STRICT;
CREATE INDEX ledger_by_action ON ledger (action_id, agent);
CREATE INDEX ledger_by_agent ON ledger (agent, at) WHERE origin = 'agent';
CREATE INDEX ledger_attempts ON ledger (agent, action, target, at) WHERE status = 'attempt';
CREATE INDEX ledger_refusals ON ledger (agent, action, target, at) WHERE status = 'unsafe_input';
CREATE INDEX ledger_outages ON ledger (at, target, outage) WHERE outage;

-- The last row of the ledger that has been turned into an action.
CREATE TABLE taken_in (id INTEGER PRIMARY KEY CHECK (id = 1), row INTEGER NOT NULL) STRICT;

-- The server's answer to each attempt and, if that was to escalate, a person's.
CREATE TABLE admissions (
    agent      TEXT NOT NULL,
    action_id  TEXT NOT NULL,
    at         INTEGER NOT NULL,
    content    TEXT NOT NULL, -- a digest of what it is to do
    state      TEXT NOT NULL, -- allowed, or once escalated: pending, approved or denied
    reasons    TEXT NOT NULL,
    owed_after INTEGER, -- the ledger's row that an outcome must follow; null once one has
    used       INTEGER NOT NULL DEFAULT 0, -- whether an approval has let an attempt through
    changed    INTEGER NOT NULL DEFAULT 0, -- whether a run has yet to take in the decision
    decided_at INTEGER,
    decided_by TEXT,
    note       TEXT,
    PRIMARY KEY (action_id, agent)
) STRICT;
CREATE INDEX admissions_owed ON admissions (agent, at) WHERE owed_after IS NOT NULL;
CREATE INDEX admissions_escalated ON admissions (agent, content) WHERE state != 'allowed';

CREATE TABLE incidents (
    id          INTEGER PRIMARY KEY,
    kind        TEXT NOT NULL,
    key         TEXT NOT NULL, -- what it is about, within its kind
    severity    TEXT NOT NULL,
    agent       TEXT NOT NULL,
    action_id   TEXT NOT NULL, -- of the action that opened it
    summary     TEXT NOT NULL,
    opened_at   INTEGER NOT NULL,
    last_at     INTEGER NOT NULL,
    probe       TEXT, -- the agent and the action let through an open circuit
    probed_at   INTEGER,
    resolved_at INTEGER,
    resolved_by TEXT,
    note        TEXT
) STRICT;
CREATE INDEX incidents_by_key ON incidents (kind, key, last_at);
CREATE INDEX incidents_open ON incidents (agent) WHERE resolved_at IS NULL;

-- Append-only: every judgement that differs from the one before.
CREATE TABLE history (
    id        INTEGER PRIMARY KEY,
    action    INTEGER NOT NULL,
    run_id    INTEGER NOT NULL,
    at        TEXT NOT NULL,
    verdict   TEXT, -- null when the finding was withdrawn
    was       TEXT, -- the verdict before
    headline  TEXT NOT NULL,
    policy    TEXT,
    pins      TEXT,
    reason    TEXT,
    rules     TEXT NOT NULL
) STRICT;
CREATE INDEX history_by_action ON history (action);
CREATE INDEX history_turns ON history (run_id) WHERE was IS NOT NULL AND verdict IS NOT was;

-- Append-only: what people decided about findings.
CREATE TABLE reviews (
    id       INTEGER PRIMARY KEY,
    action   INTEGER NOT NULL,
    at       TEXT NOT NULL,
    decision TEXT NOT NULL,
    reason   TEXT NOT NULL,
    by       TEXT NOT NULL,
    user     TEXT NOT NULL, -- the system's
    verdict  TEXT NOT NULL,
    broken   TEXT NOT NULL  -- the rules that were, then
) STRICT;
CREATE INDEX reviews_by_action ON reviews (action);

-- The notifications that have been sent.
CREATE TABLE announced (key TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Append-only: a link or more for each transaction, with the hashes of every row that it changed.
CREATE TABLE chain (
    id      INTEGER PRIMARY KEY,
    run_id  INTEGER, -- the run that it finished
    changes BLOB NOT NULL,
    hash    TEXT NOT NULL
) STRICT;
CREATE INDEX chain_by_run ON chain (run_id) WHERE run_id IS NOT NULL;

CREATE TABLE actions (
    id         INTEGER PRIMARY KEY,
    agent      TEXT NOT NULL,
    action_id  TEXT NOT NULL,
    origin     TEXT NOT NULL,
    began      INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    claim      TEXT NOT NULL,
    open       INTEGER NOT NULL DEFAULT 1, -- whether the next run revisits it
    void       INTEGER NOT NULL DEFAULT 0, -- 1 by a reviewer; 2 once a run has taken that in
    pins       TEXT NOT NULL DEFAULT '',
    terms      TEXT,    -- the policy of every rule, decided or not, when it was last judged
    reason     TEXT,    -- of a rejudge that is still to take effect
    basis      TEXT,
    judgement  INTEGER, -- its latest row of history
    failed_run INTEGER, -- the run that turned it to FAIL
    UNIQUE (action_id, agent)
) STRICT;
CREATE INDEX actions_by_time ON actions (at);
CREATE INDEX actions_open ON actions (at) WHERE open;
CREATE INDEX actions_unjudged ON actions (at) WHERE open AND judgement IS NULL;
CREATE INDEX actions_void ON actions (void) WHERE void;

CREATE TABLE streams (
    id     INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    type   TEXT NOT NULL,
    UNIQUE (source, type)
) STRICT;

CREATE TABLE records (
    row     INTEGER PRIMARY KEY,
    stream  INTEGER NOT NULL,
    id      TEXT NOT NULL,
    at      INTEGER NOT NULL,
    since   INTEGER NOT NULL, -- when it was first read as it is now
    read_at INTEGER NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (stream, id)
) STRICT;
CREATE INDEX records_by_time ON records (stream, at);

CREATE TABLE record_versions (
    record  INTEGER NOT NULL,
    since   INTEGER NOT NULL,
    read_at INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;
CREATE INDEX versions_by_record ON record_versions (record);
CREATE TRIGGER keep_versions AFTER UPDATE OF body ON records WHEN old.body != new.body
BEGIN
    INSERT INTO record_versions VALUES (old.row, old.since, old.read_at, old.body);
END;

CREATE TABLE record_keys (
    stream INTEGER NOT NULL,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (stream, key, value, record)
) STRICT, WITHOUT ROWID;

CREATE TABLE coverage (
    stream  INTEGER NOT NULL,
    key     TEXT NOT NULL, -- empty for everything in the period
    value   TEXT NOT NULL,
    start   INTEGER NOT NULL,
    end     INTEGER NOT NULL,
    since   INTEGER NOT NULL, -- the first run that found it so
    read_at INTEGER NOT NULL,
    gap     TEXT NOT NULL, -- its cause, or empty when all came back
    reason  TEXT,
    PRIMARY KEY (stream, key, value, start, end, gap)
) STRICT, WITHOUT ROWID;

CREATE TABLE backing (
    action    INTEGER NOT NULL,
    selection TEXT NOT NULL,
    record    INTEGER NOT NULL,
    strength  INTEGER NOT NULL,
    PRIMARY KEY (action, selection)
) STRICT, WITHOUT ROWID;
CREATE INDEX backing_by_record ON backing (record, strength);
CREATE UNIQUE INDEX one_record_backs_one_action ON backing (record) WHERE strength = 2;

CREATE TABLE sweeps (
    agent  TEXT NOT NULL,
    source TEXT NOT NULL,
    start  INTEGER NOT NULL,
    end    INTEGER, -- of the last complete sweep
    PRIMARY KEY (agent, source)
) STRICT;

CREATE VIEW rule_results AS
SELECT
    actions.agent,
    actions.action_id,
    json_extract(rule.value, '$.rule') AS rule,
    json_extract(rule.value, '$.kind') AS kind,
    json_extract(rule.value, '$.result') AS result,
    json_extract(rule.value, '$.message') AS message,
    json_extract(rule.value, '$.expected') AS expected,
    json_extract(rule.value, '$.observed') AS observed,
    json_extract(rule.value, '$.evidence') AS evidence
FROM actions
JOIN history ON history.id = actions.judgement, json_each(history.rules) AS rule;
