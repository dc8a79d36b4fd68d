"""The one HTTP stack under every connector."""
