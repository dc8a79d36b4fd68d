-- The key of the contact digests, once there are any. The key itself is never stored.
CREATE TABLE digest_key (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    fingerprint TEXT NOT NULL,
    since       INTEGER NOT NULL -- when it took the place of another key, or 0
) STRICT;
