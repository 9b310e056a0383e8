"""Claude Code's arguments for a provider: its MCP servers and settings, the user's words, the prompt."""

import json
from pathlib import Path

from launcher.content import Content
from launcher.request import Request
from launcher.secrecy import may_hold_secret
from shared.providers.variables import scalar_text
from shared.wire import Json

MAX_INLINE = 64 * 1024  # Linux refuses an argument over 128 KiB


def provider_arguments(
    servers: Json, settings: Json, request: Request, workspace: Path
) -> tuple[list[str], dict[Path, Content]]:
    """Also returns the private files that carry what should not be an argument."""
    arguments: list[str] = []
    files: dict[Path, Content] = {}
    for option, document in (("--mcp-config", _mcp_config(servers)), ("--settings", settings)):
        if not document:
            continue
        value = json.dumps(document, sort_keys=True)
        if len(value) > MAX_INLINE or may_hold_secret(document):
            path = workspace / f"{option.lstrip('-')}.json"
            files[path], value = value, str(path)
        arguments += [option, value]
    if arguments[-2:-1] == ["--mcp-config"] and request.words and not request.words[0].startswith("-"):
        arguments[-2:] = ["=".join(arguments[-2:])]  # or the word would be read as one more config file
    arguments += request.words
    if request.prompt is not None:
        arguments += ["--print"] * request.headless + ["--", request.prompt]
    return arguments, files


def _mcp_config(servers: Json) -> Json:
    entries = {name: _server(server) for name, server in servers.items() if server is not None}
    return {"mcpServers": entries} if entries else {}


def _server(written: Json) -> Json:
    server = {key: value for key, value in written.items() if value not in (None, "", {}, [])}
    for key in server.keys() & {"env", "headers"}:
        server[key] = {name: scalar_text(value) for name, value in server[key].items() if value is not None}
    if "url" in server:
        server["type"] = server.pop("transport", None) or server.get("type", "http")
    else:
        server["args"] = [scalar_text(word) for word in server.get("args", [])]
    return server
