"""The text of sources, and the files that a launch makes from them."""

import json
from pathlib import Path
from typing import NamedTuple

from launcher.errors import LaunchError
from shared.wire import Json

MAX_CHARACTERS = 8 * 1024 * 1024


class Executable(NamedTuple):
    script: str


class Copy(NamedTuple):
    of: Path


# A file's text, a link to something that serves as it is, or a directory of these.
Content = str | Executable | Copy | Path | dict[str, "Content"]


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise LaunchError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise LaunchError(f"{path}: larger than {MAX_CHARACTERS // 2**20} MiB")
    return text


def parse_settings(text: str, path: Path) -> Json:
    try:
        settings = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise LaunchError(f"{path}: invalid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise LaunchError(f"{path}: must hold one JSON object")
    return settings


def join_texts(base: str, overlay: str) -> str:
    """One blank line between them; if either is blank, the other as it is."""
    if not (base.strip() and overlay.strip()):
        return base if base.strip() else overlay
    return base.rstrip("\n") + "\n\n" + overlay.lstrip("\n")


def write(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    match content:
        case str():
            path.write_text(content, encoding="utf-8")
        case Executable(script):
            path.write_text(script, encoding="utf-8", errors="surrogateescape")
            path.chmod(0o700)
        case Copy(original):
            import shutil

            shutil.copy(original, path)
        case Path():
            path.symlink_to(content)
        case dict():
            path.mkdir(exist_ok=True)
            for name, member in content.items():
                write(path / name, member)
