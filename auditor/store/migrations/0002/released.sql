-- The records that were matched to each claim when it was made void, for its bundle.
CREATE TABLE released (
    action    INTEGER NOT NULL,
    selection TEXT NOT NULL,
    record    INTEGER NOT NULL,
    strength  INTEGER NOT NULL,
    PRIMARY KEY (action, selection, record)
) STRICT, WITHOUT ROWID;
