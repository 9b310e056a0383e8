"""Where the SDK keeps its Claude Code."""

from importlib.util import find_spec
from pathlib import Path


def bundled_claude() -> Path:
    """Found without importing the SDK, which takes half a second."""
    package = find_spec("claude_agent_sdk")
    if package is None or package.origin is None:
        raise FileNotFoundError("claude-agent-sdk is not installed")
    return Path(package.origin).parent / "_bundled" / "claude"
