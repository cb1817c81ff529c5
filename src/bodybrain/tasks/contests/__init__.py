"""Tasks in which two robots compete."""
