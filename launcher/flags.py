"""Deliver the context through Claude Code's own flags, where nothing can be mounted."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from launcher.content import Content, Executable, parse_settings
from launcher.context import Injection, Places
from launcher.workspace import annex_name
from shared.wire import Json

READ_ADDED_INSTRUCTIONS = {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"}


class Flags(NamedTuple):
    arguments: list[str]
    files: dict[Path, Content]


def choose_annex(places: Places, workspace: Path, *, interactive: bool) -> Path | None:
    """Where the added directories go, if not in the workspace.

    An interactive Claude Code 2.1.358 asks at every start whether to trust each directory added from outside
    the project. Inside the project, the user's one answer about the project covers them.
    """
    if interactive and places.project and os.access(places.project, os.W_OK):
        return places.project / annex_name(workspace)
    return None


def plan_flags(
    injections: list[Injection], settings: Json, places: Places, workspace: Path, annex: Path | None
) -> Flags:
    """`settings` is the provider's layer. Claude Code takes one `--settings`, so the two are merged."""
    flags = Flags([], {})
    wanted = [injection for injection in injections if not injection.in_place]
    for scope in ("global", "project"):  # the order in which Claude Code reads the real files
        entries = dict(_entry(i) for i in wanted if i.scope == scope and i.kind in ("instructions", "skill"))
        if entries:
            directory = (annex or workspace) / scope
            flags.files[directory] = entries
            flags.arguments.append(f"--add-dir={directory}")  # without `=`, it would take the next words too
    if annex and flags.files:
        flags.files[annex / ".gitignore"] = "*\n"
    for injection in wanted:
        if injection.kind == "settings" and isinstance(injection.content, str):
            scripts = [script.source.name for script in wanted if script.kind == "script"]
            overlay = parse_settings(_repoint(injection.content, scripts, places), injection.source)
            settings = _layer(overlay, settings)
    if settings:
        flags.files[workspace / "settings.json"] = json.dumps(settings)
        flags.arguments.append(f"--settings={workspace / 'settings.json'}")
    return flags


def shim(claude: Path, arguments: list[str]) -> Executable:
    """A `claude` for the PATH of a wrapped command that starts Claude Code itself."""
    return Executable(f'#!/bin/sh\nexec {shlex.join([str(claude), *arguments])} "$@"\n')


def _entry(injection: Injection) -> tuple[str, Content]:
    if injection.kind == "skill":
        return f".claude/skills/{injection.target.name}", injection.content
    # Claude Code often reads the project's AGENTS.md unasked. Given a link, it still reads it only once.
    return "CLAUDE.md", injection.content if injection.overlay else injection.source


def _repoint(settings: str, scripts: list[str], places: Places) -> str:
    """Lead references to `~/.claude/scripts/NAME`, which is not mounted, on to the script's source."""
    if not scripts:
        return settings
    home = rf"(?:~|\$HOME|\$\{{HOME\}}|{re.escape(str(places.home))})(?:\\\")?/\.claude"
    configured = rf"\$CLAUDE_CONFIG_DIR|\$\{{CLAUDE_CONFIG_DIR[^}}]*\}}|{re.escape(str(places.claude))}"
    names = "|".join(map(re.escape, scripts))
    # A relative step keeps the reference's own quoting of the home directory.
    step = os.path.relpath((places.agents / "claude").resolve(), places.claude.resolve())
    return re.sub(
        rf"((?:{home}|{configured})(?:\\\")?)(?=/scripts/(?:{names})(?![\w.-]))",
        lambda directory: f"{directory[1]}/{json.dumps(step)[1:-1]}",
        settings,
    )


def _layer(lower: Json, upper: Json) -> Json:
    """As Claude Code merges its own layers: lists add up, so no permission rule or hook is lost."""
    merged = dict(lower)
    for key, value in upper.items():
        match lower.get(key), value:
            case dict(below), dict():
                merged[key] = _layer(below, value)
            case list(below), list():
                merged[key] = below + [item for item in value if item not in below]
            case _:
                merged[key] = value
    return merged
