"""The only code that knows the Claude Agent SDK."""
