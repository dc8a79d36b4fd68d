"""The error that the client shares with the rest of the auditor."""


class UsageError(Exception):
    """Bad usage, settings or check file: nothing was audited."""
