-- Which account each source first showed.
CREATE TABLE accounts (source TEXT PRIMARY KEY, account TEXT NOT NULL) STRICT;
