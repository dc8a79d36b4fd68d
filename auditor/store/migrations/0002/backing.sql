-- One index both finds a record's matches and lets it have one exclusive match (strength 2) at most.
-- The last column is null for any other match, and nulls never count as equal.
DROP INDEX one_record_backs_one_action;
DROP INDEX backing_by_record;
CREATE UNIQUE INDEX backing_by_record ON backing (record, strength, iif(strength = 2, 1, NULL));
