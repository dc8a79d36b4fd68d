-- What findings rest on, by the days of their actions since 1970. `erase` and `prune` work this
-- out, and keep it so as not to judge every action each time. These tables are not sealed.
CREATE TABLE used_records (
    record    INTEGER PRIMARY KEY,
    first_day INTEGER NOT NULL,
    last_day  INTEGER NOT NULL
) STRICT;

CREATE TABLE used_claims (
    action    INTEGER PRIMARY KEY,
    first_day INTEGER NOT NULL,
    last_day  INTEGER NOT NULL
) STRICT;

CREATE TABLE used_keys (
    stream    INTEGER NOT NULL,
    key       TEXT NOT NULL,
    value     TEXT NOT NULL,
    first_day INTEGER NOT NULL,
    last_day  INTEGER NOT NULL,
    PRIMARY KEY (stream, key, value)
) STRICT, WITHOUT ROWID;

CREATE TABLE used_periods (
    stream    INTEGER NOT NULL,
    start     INTEGER NOT NULL,
    end       INTEGER NOT NULL,
    first_day INTEGER NOT NULL,
    last_day  INTEGER NOT NULL,
    PRIMARY KEY (stream, start, end)
) STRICT, WITHOUT ROWID;

-- Those tables cover the findings that were last judged up to this run, from this day on.
CREATE TABLE uses_noted (
    id     INTEGER PRIMARY KEY CHECK (id = 1),
    run_id INTEGER NOT NULL,
    since  INTEGER NOT NULL
) STRICT;
