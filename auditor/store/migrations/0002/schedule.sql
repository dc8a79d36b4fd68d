-- These tables only save work, and are not sealed. With `schedule` empty, a run judges every
-- active action.

-- The active actions that are asleep.
CREATE TABLE schedule (
    action   INTEGER PRIMARY KEY,
    at       INTEGER NOT NULL, -- of its claim
    due      INTEGER NOT NULL, -- when the passing of time may change its finding
    outdated INTEGER NOT NULL  -- whether it keeps earlier settings
) STRICT;

-- What many dependencies have in common. `model/dependencies.py` describes the columns.
CREATE TABLE dependency_kinds (
    id           INTEGER PRIMARY KEY,
    stream       INTEGER NOT NULL,
    key          TEXT NOT NULL,
    level        INTEGER NOT NULL,
    need         INTEGER NOT NULL,
    answer       INTEGER NOT NULL,
    sees_matches INTEGER NOT NULL
) STRICT;

-- The read requests that each sleeping action's finding rests on. Times are relative to `at`.
CREATE TABLE dependencies (
    kind     INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    action   INTEGER NOT NULL,
    position INTEGER NOT NULL,
    value    TEXT NOT NULL,
    start    INTEGER, -- null if the period has no start
    end      INTEGER, -- null if it has no end
    near     INTEGER,
    grp      TEXT,    -- null if it is the same as the value
    PRIMARY KEY (kind, at, action, position)
) STRICT, WITHOUT ROWID;

-- The values of parameters under which a sleeping action's rules have looked for other claims.
CREATE TABLE claim_dependencies (
    action INTEGER NOT NULL,
    param  TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (action, param)
) STRICT, WITHOUT ROWID;
CREATE INDEX claim_dependencies_by_value ON claim_dependencies (param, value);

-- The records that are new or have changed, or whose matches have, until a run wakes their actions.
CREATE TABLE changed_records (record INTEGER PRIMARY KEY, only_match INTEGER NOT NULL) STRICT;

CREATE TRIGGER note_new_record AFTER INSERT ON records WHEN EXISTS (SELECT 1 FROM schedule)
BEGIN
    INSERT INTO changed_records VALUES (new.row, 0) ON CONFLICT DO UPDATE SET only_match = 0;
END;
CREATE TRIGGER note_changed_record AFTER UPDATE OF body ON records
WHEN old.body != new.body AND EXISTS (SELECT 1 FROM schedule)
BEGIN
    INSERT INTO changed_records VALUES (new.row, 0) ON CONFLICT DO UPDATE SET only_match = 0;
END;
CREATE TRIGGER wake_changed_action AFTER UPDATE ON actions
BEGIN
    DELETE FROM schedule WHERE action = old.id;
END;
CREATE TRIGGER wake_after_void AFTER UPDATE OF void ON actions WHEN (old.void > 0) != (new.void > 0)
BEGIN
    DELETE FROM schedule WHERE action IN (SELECT action FROM claim_dependencies);
END;
CREATE TRIGGER wake_reviewed_action AFTER INSERT ON reviews
BEGIN
    DELETE FROM schedule WHERE action = new.action;
END;
CREATE TRIGGER forget_dependencies AFTER DELETE ON schedule
BEGIN
    DELETE FROM dependencies
    WHERE kind IN (SELECT id FROM dependency_kinds) AND at = old.at AND action = old.action;
    DELETE FROM claim_dependencies WHERE action = old.action;
END;
