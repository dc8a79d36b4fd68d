-- When a row was last read is kept outside the chain, so that reading it again adds no link.
-- `last_read` takes the place of `read_at`, which the hashes of earlier rows include, and which is
-- 0 in later ones.
ALTER TABLE records ADD COLUMN last_read INTEGER NOT NULL DEFAULT 0;
ALTER TABLE coverage ADD COLUMN last_read INTEGER NOT NULL DEFAULT 0;
UPDATE records SET last_read = read_at;
UPDATE coverage SET last_read = read_at;
DROP TRIGGER IF EXISTS keep_versions;
CREATE TRIGGER keep_versions AFTER UPDATE OF body ON records WHEN old.body != new.body
BEGIN
    INSERT INTO record_versions VALUES (old.row, old.since, old.last_read, old.body);
END;
