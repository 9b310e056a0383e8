"""`doppelclaude launch`: run Claude Code with agent-neutral context, on any provider."""

import os
import sys

from shared.version import VERSION

USAGE = """\
usage: doppelclaude launch PROVIDER [OPTION...] [CLAUDE_ARGUMENT...]
       doppelclaude launch --wrapper claude [OPTION...] -- COMMAND...
       doppelclaude launch --providers"""

HELP = f"""\
{USAGE}

Runs Claude Code with the AGENTS.md and skills of the project and of ~/.config/agents.
PROVIDER names a file in ~/.config/agents/providers that chooses endpoint, model and key.

  --dry-run        check and show the launch, and run nothing
  --sandbox        make the host read-only, apart from the project and Claude Code's state
  --rw-dir PATH    also let the sandbox write here; repeatable, and implies --sandbox
  --no-mounts      pass the context through Claude Code's flags, not through bubblewrap
  --no-transcript  install no transcript hooks

With a provider:
  --prompt TEXT    open an interactive session with this prompt
  --run TEXT       answer this prompt and exit
  --env FILE       read keys from this file instead of ~/.config/agents/.env
  --print-config   print the provider, merged with its bases, as YAML

Other words after PROVIDER go to Claude Code, as does everything after `--`."""


def main(arguments: list[str]) -> int:
    match arguments:
        case [] | ["-h" | "--help", *_]:
            print(HELP)
            return 0
        case ["-V" | "--version", *_]:
            print(f"doppelclaude {VERSION}")
            return 0
    from launcher.errors import LaunchError, UsageError
    from shared.providers import ProviderError

    try:
        return _launch(arguments)
    except UsageError as error:
        _say(f"{error}\n{USAGE}")
        return 2
    except (LaunchError, ProviderError) as error:
        _say(str(error))
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return 1


def _launch(arguments: list[str]) -> int:
    from pathlib import Path

    from launcher.plan import plan_launch
    from launcher.request import parse
    from launcher.run import run
    from shared.providers import load_provider

    if arguments[0] == "--providers":
        from launcher.roster import list_providers

        return _show(list_providers(os.environ))
    request, provider = parse(arguments), None
    if request.provider is not None:
        if request.print_config:
            from launcher.roster import merged_config

            return _show(merged_config(request.provider, os.environ))
        env_file = Path(request.env_file).expanduser() if request.env_file else None
        provider = load_provider(request.provider, os.environ, env_file)
    plan = plan_launch(request, provider, os.environ)
    for warning in plan.warnings:
        _say(f"warning: {warning}")
    if request.dry_run:
        from launcher.dry_run import describe

        return _show(describe(plan, os.environ))
    return run(plan)


def _show(text: str) -> int:
    sys.stdout.buffer.write(os.fsencode(text))  # a path need not be valid UTF-8
    return 0


def _say(message: str) -> None:
    print(f"doppelclaude: {message}", file=sys.stderr)
