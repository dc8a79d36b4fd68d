"""Wires connectors, engine and store into the jobs that commands run."""
