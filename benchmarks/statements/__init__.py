"""How well false statements are found, on a set of labelled conversations."""
