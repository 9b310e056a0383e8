"""A scripted model server on loopback, speaking Messages and Chat Completions."""

from diag.upstream.replies import Call, Reply, plan_headers, text, thinking, tool_use
from diag.upstream.server import Upstream

__all__ = ["Call", "Reply", "Upstream", "plan_headers", "text", "thinking", "tool_use"]
