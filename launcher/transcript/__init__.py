"""Capture a conversation for programs that watch it, through Claude Code's hooks."""
