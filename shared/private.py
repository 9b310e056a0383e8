"""Directories and files that only their owner can read."""

import os
from pathlib import Path


def private_directory(path: Path) -> Path:
    """Create the directory as 0700, or narrow an existing one to that."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def private_opener(path: str, flags: int) -> int:
    """For `open(opener=...)`: a new file is 0600 from its first moment."""
    return os.open(path, flags, 0o600)
