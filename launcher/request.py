"""Read the command line. Not with argparse: every word that is not ours must reach Claude Code as it is."""

from typing import NamedTuple

from launcher.errors import UsageError

_SWITCHES = ("--dry-run", "--print-config", "--sandbox", "--no-mounts", "--no-transcript")
_OPTIONS = ("--wrapper", "--env", "--prompt", "--run", "--rw-dir")
_PROVIDER_ONLY = ("--env", "--prompt", "--run", "--print-config")


class Request(NamedTuple):
    provider: str | None  # None in wrapper mode
    words: list[str]  # the wrapped command, or the arguments for Claude Code
    env_file: str | None
    prompt: str | None
    headless: bool  # the prompt came with --run
    sandbox: bool
    writable: list[str]
    mounts: bool
    transcript: bool
    dry_run: bool
    print_config: bool


def parse(arguments: list[str]) -> Request:
    ours, others, after_dashes = _split(arguments)
    for name, values in ours.items():
        if len(values) > 1 and name in _OPTIONS and name != "--rw-dir":
            raise UsageError(f"{name} is given twice")
    if "--prompt" in ours and "--run" in ours:
        raise UsageError("give --prompt or --run, not both")
    if others and others[0].startswith("-"):
        raise _unknown(others[0])
    if "--wrapper" in ours:
        _check_wrapper(ours, others, after_dashes)
    elif not others:
        raise UsageError("name a provider, or give --wrapper claude -- COMMAND")
    value = {name: values[0] for name, values in ours.items()}
    return Request(
        provider=others[0] if others else None,
        words=others[1:] + after_dashes,
        env_file=value.get("--env"),
        prompt=value.get("--prompt") or value.get("--run"),
        headless="--run" in ours,
        sandbox="--sandbox" in ours or "--rw-dir" in ours,
        writable=ours.get("--rw-dir", []),
        mounts="--no-mounts" not in ours,
        transcript="--no-transcript" not in ours,
        dry_run="--dry-run" in ours,
        print_config="--print-config" in ours,
    )


def _split(arguments: list[str]) -> tuple[dict[str, list[str]], list[str], list[str]]:
    """Our options with their values, the other words before `--`, and all words after it."""
    ours: dict[str, list[str]] = {}
    others = []
    words = iter(arguments)
    for word in words:
        name, equals, attached = word.partition("=")
        if word == "--":
            break
        if name in _SWITCHES:
            if equals:
                raise UsageError(f"{name} takes no value")
            ours[name] = [""]
        elif name in _OPTIONS:
            value = attached if equals else next(words, "")
            if value in ("", "--"):
                raise UsageError(f"{name} needs a value")
            ours.setdefault(name, []).append(value)
        else:
            others.append(word)
    return ours, others, list(words)


def _check_wrapper(ours: dict[str, list[str]], others: list[str], command: list[str]) -> None:
    if (harness := ours["--wrapper"][0]) != "claude":
        raise UsageError(f"cannot wrap {harness!r}: doppelclaude runs only Claude Code (--wrapper claude)")
    if others or not command:
        raise UsageError("put the command after `--`, as in: --wrapper claude -- claude")
    if misplaced := next((name for name in _PROVIDER_ONLY if name in ours), None):
        raise UsageError(f"{misplaced} needs a provider, not --wrapper")


def _unknown(word: str) -> UsageError:
    from shared.providers.errors import nearest

    name = word.partition("=")[0]
    hint = nearest(name, (*_SWITCHES, *_OPTIONS)) or "; Claude Code's own options go after the provider"
    return UsageError(f"unknown option {name!r}{hint}")
