"""Find the agent-neutral sources, and where Claude Code looks for each."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from launcher.content import Content, join_texts, parse_settings, read_text
from launcher.skills import find_skills
from shared.providers.locations import agents_directory, home_directory

Scope = Literal["project", "global"]
Kind = Literal["instructions", "skill", "settings", "script"]
_ROOT_MARKERS = ("AGENTS.md", ".agents", ".git")


class Places(NamedTuple):
    cwd: Path
    home: Path
    project: Path | None  # None when the root is the home directory, whose scope is the global one
    agents: Path
    claude: Path


class Injection(NamedTuple):
    scope: Scope
    kind: Kind
    source: Path
    target: Path
    content: Content
    overlay: Path | None = None

    @property
    def in_place(self) -> bool:
        """The target is a link to the source, so Claude Code finds it without help."""
        try:
            return self.target.samefile(self.source)
        except OSError:
            return False


def find_places(cwd: Path, environ: Mapping[str, str]) -> Places:
    home = home_directory(environ).absolute()
    marked = (folder for folder in (cwd, *cwd.parents) if any((folder / m).exists() for m in _ROOT_MARKERS))
    root = next(marked, cwd)
    return Places(
        cwd=cwd,
        home=home,
        project=None if root == home.resolve() else root,
        agents=agents_directory(environ).absolute(),
        claude=Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude").absolute(),
    )


def find_injections(places: Places) -> list[Injection]:
    return [*(_project(places.project) if places.project else ()), *_global(places.agents, places.claude)]


def _project(root: Path) -> Iterator[Injection]:
    if (source := root / "AGENTS.md").is_file():
        yield Injection("project", "instructions", source, root / "CLAUDE.md", read_text(source))
    yield from _skills("project", root / ".agents/skills", root / ".claude/skills")


def _global(agents: Path, claude: Path) -> Iterator[Injection]:
    if (source := agents / "AGENTS.md").is_file():
        overlay = path if (path := agents / "AGENTS.claude.md").is_file() else None
        text = join_texts(read_text(source), read_text(overlay) if overlay else "")
        yield Injection("global", "instructions", source, claude / "CLAUDE.md", text, overlay)
    yield from _skills("global", agents / "skills", claude / "skills")
    if (source := agents / "claude/settings.json").is_file():
        text = read_text(source)
        parse_settings(text, source)  # Claude Code would run without the permissions of a broken file
        yield Injection("global", "settings", source, claude / "settings.json", text)
    if (scripts := agents / "claude/scripts").is_dir():
        for script in sorted(filter(Path.exists, scripts.iterdir())):
            yield Injection("global", "script", script, claude / "scripts" / script.name, script)


def _skills(scope: Scope, sources: Path, targets: Path) -> Iterator[Injection]:
    for name, source, content in find_skills(sources):
        overlay = source / "SKILL.claude.md"
        merged = isinstance(content, dict) and overlay.is_file()
        yield Injection(scope, "skill", source, targets / name, content, overlay if merged else None)
