-- Ed25519, of the link's hash, if the command that wrote the link had a signing key.
ALTER TABLE chain ADD COLUMN signature BLOB;
