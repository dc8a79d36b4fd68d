"""Reading agents' traces, and turning their tool calls and words into reports."""
