"""The entry points: pick a command and import only that one."""

import sys
from importlib import import_module

from shared.version import VERSION

COMMANDS = {
    "serve": "serve the Messages API from warm Claude Code processes",
    "login": "sign in to Claude with the bundled Claude Code",
    "demo": "show the daemon at work against scripted replies; needs no account",
    "launch": "run Claude Code with agent-neutral context, on any provider",
    "config": "print the connection settings for OpenCode or Amp",
    "doctor": "check the set-up and name the fix for each failure",
    "status": "show the running daemon's lanes and plan usage",
    "report": "summarise the request log",
}


def usage() -> str:
    rows = "".join(f"  {name:8}{summary}\n" for name, summary in COMMANDS.items())
    return f"usage: doppelclaude COMMAND [ARGUMENT...]\n\n{rows}\nEvery command takes --help."


def run(arguments: list[str]) -> int:
    match arguments:
        case [] | ["-h" | "--help", *_]:
            print(usage())
            return 0
        case ["-V" | "--version", *_]:
            print(f"doppelclaude {VERSION}")
            return 0
        case [name, *rest] if name in COMMANDS:
            try:
                return int(import_module(f"cli.{name}").main(rest))
            except KeyboardInterrupt:
                return 130
        case _:
            print(f"doppelclaude: unknown command {arguments[0]!r}\n\n{usage()}", file=sys.stderr)
            return 2


def main() -> int:
    return run(sys.argv[1:])


def serve() -> int:
    return run(["serve", *sys.argv[1:]])
