-- Ed25519, of the link's hash, if the command that wrote the link had a signing key.
ALTER TABLE chain ADD COLUMN signature BLOB;

-- The fields of the stream's records that the index `record_keys` holds, as a JSON list.
ALTER TABLE streams ADD COLUMN indexed TEXT NOT NULL DEFAULT '[]';
