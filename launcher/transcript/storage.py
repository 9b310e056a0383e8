"""Private storage for transcripts: owned 0700 directories and 0600 files, reached through no link.

Anything else is refused and left as it is. Every step goes through the descriptor of the step before,
so a path that is swapped after its check cannot redirect a write.
"""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

SIDECAR_VARIABLE = "CONDASH_TRANSCRIPT_FILE"
TERMINAL_VARIABLE = "DOPPELCLAUDE_TRANSCRIPT_TTY"


class UnsafeStorage(OSError):
    pass


def sidecar_path(environ: Mapping[str, str]) -> Path | None:
    name = environ.get(SIDECAR_VARIABLE)
    return Path(name).absolute() if name else None


def checkpoint_directory(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("TMPDIR") or "/tmp", f"agedum-claude-transcript-{os.getuid()}")


@contextmanager
def private_directory(path: Path, *, create: bool = True) -> Iterator[int]:
    _, *names = path.absolute().parts
    # Only the system can put a link in `/`, as macOS does for /tmp and /var.
    names[:1] = Path("/", *names[:1]).resolve().parts[1:]
    current = os.open("/", os.O_RDONLY | os.O_DIRECTORY)
    try:
        system = os.fstat(current).st_uid  # not always 0: a user namespace shows root as nobody
        for name in names:
            _check_ancestor(os.fstat(current), system, path)
            current, parent = _descend(current, name, create), current
            os.close(parent)
        status = os.fstat(current)
        if status.st_uid != os.getuid() or status.st_mode & 0o777 != 0o700:
            raise UnsafeStorage(f"{path} must be your own, with mode 0700")
        yield current
    finally:
        os.close(current)


@contextmanager
def private_file(directory: int, name: str, flags: int) -> Iterator[int]:
    # Without O_NONBLOCK, opening a FIFO would wait for ever.
    file = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, 0o600, dir_fd=directory)
    try:
        status = os.fstat(file)
        if (status.st_mode, status.st_uid, status.st_nlink) != (stat.S_IFREG | 0o600, os.getuid(), 1):
            raise UnsafeStorage(f"{name} must be a regular file of your own, with mode 0600 and one link")
        yield file
    finally:
        os.close(file)


def append(path: Path, data: bytes) -> None:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    with private_directory(path.parent) as directory, private_file(directory, path.name, flags) as file:
        os.write(file, data)


def refusal(directory: Path, name: str | None = None) -> str | None:
    """Why the directory, or a file in it, would be refused; found without creating anything."""
    try:
        with private_directory(directory, create=False) as parent:
            if name:
                with private_file(parent, name, os.O_RDONLY):
                    pass
        return None
    except FileNotFoundError:
        return None
    except UnsafeStorage as error:
        return str(error)
    except OSError as error:
        return f"{error.filename} is a link, or cannot be opened"


def _check_ancestor(status: os.stat_result, system: int, path: Path) -> None:
    shared = status.st_mode & 0o022 and not status.st_mode & stat.S_ISVTX
    if shared or status.st_uid not in (os.getuid(), system):
        raise UnsafeStorage(f"others can write to a directory above {path}")


def _descend(parent: int, name: str, create: bool) -> int:
    if create:
        with suppress(FileExistsError):
            os.mkdir(name, 0o700, dir_fd=parent)
    # Where there is O_PATH, a directory that may be crossed but not listed is no obstacle.
    return os.open(name, getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
