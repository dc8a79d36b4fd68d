-- The conversation in which an action or a statement was made, if it comes from a trace.
ALTER TABLE findings ADD COLUMN conversation TEXT;
CREATE INDEX findings_by_conversation ON findings (conversation) WHERE conversation IS NOT NULL;
