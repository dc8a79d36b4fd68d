"""The check format: reading, validating and parameterising check files."""
