"""Client tools inside Claude Code: a call waits here until the client's next request brings its result."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from mcp import types as mcp
from mcp.server import Server

from actors.engine.delivery import MAX_RESULT_CHARS
from shared.wire import Json

_SERVER = "client"


class ToolDesk:
    def __init__(self, definitions: list[Json]) -> None:
        self._names = [tool["name"] for tool in definitions]
        self._results: dict[str, asyncio.Future[Json]] = defaultdict(asyncio.Future)
        self._undelivered: set[str] = set()

    @property
    def delivered_all(self) -> bool:
        """False if Claude Code answered a call itself, as it does for an unknown tool or broken input."""
        return not self._undelivered

    def install(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        if not self._names:
            return options
        server = Server(_SERVER, on_list_tools=self._list, on_call_tool=self._call)
        return replace(
            options,
            mcp_servers={_SERVER: {"type": "sdk", "name": _SERVER, "instance": server}},
            allowed_tools=[f"mcp__{_SERVER}"],
            hooks={"PostToolUse": [HookMatcher(hooks=[self._substitute])]},
        )

    def answer(self, results: dict[str, Json]) -> None:
        self._undelivered = set(results)
        for call, result in results.items():
            if not self._results[call].done():
                self._results[call].set_result(result)

    async def _list(self, _context: object, _params: object) -> mcp.ListToolsResult:
        """Upstream gets the real definitions in the extra body. An open schema coerces no input."""
        shape = {
            "inputSchema": {"type": "object"},
            "_meta": {"anthropic/maxResultSizeChars": MAX_RESULT_CHARS},
        }
        return mcp.ListToolsResult(tools=[mcp.Tool.model_validate({"name": n, **shape}) for n in self._names])

    async def _call(self, _context: object, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        meta: Any = params.meta
        call = meta["claudecode/toolUseId"]  # †
        failed = "is_error" in await self._results[call]
        text = self._take(call) if failed else "pending"  # no hook runs after an error
        return mcp.CallToolResult(content=[mcp.TextContent(type="text", text=text)], is_error=failed)

    async def _substitute(self, _input: object, call: str | None, _context: object) -> Any:
        """MCP would recompress images and leave PDFs on disk; what a hook returns goes upstream as it is.†"""
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": self._take(call)}}

    def _take(self, call: Any) -> Any:
        self._undelivered.discard(call)
        return self._results.pop(call).result()["content"]
