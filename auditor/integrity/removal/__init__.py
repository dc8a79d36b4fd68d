"""Erasing the data of a person, and pruning old findings."""
