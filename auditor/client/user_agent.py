"""The User-Agent header of every request that the auditor sends."""

from . import __version__

USER_AGENT = f"auditor/{__version__}"
