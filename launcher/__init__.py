"""Plan a launch of Claude Code, then run it."""
