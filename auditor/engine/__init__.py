"""Selecting, matching and judging. Names no vendor and no business action."""
