"""`doppelclaude login`: the bundled Claude Code's own sign-in. The credential never passes through us."""

import argparse
import os
import subprocess

from shared.bundled import bundled_claude

# These would send the sign-in to another account or server than the one the daemon will use.
_DIVERTING = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "DOPPELCLAUDE_")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="doppelclaude login",
        description="Sign in to Claude. Other options go to `claude auth login`.",
    )
    _, passed_on = parser.parse_known_args(arguments)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_DIVERTING)}
    return subprocess.call([bundled_claude(), "auth", "login", *passed_on], env=environment)
