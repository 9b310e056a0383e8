"""A scripted model server on loopback, speaking Messages and Chat Completions."""

from diag.upstream.replies import Call, Reply, text, thinking, tool_use
from diag.upstream.server import Upstream

__all__ = ["Call", "Reply", "Upstream", "text", "thinking", "tool_use"]
