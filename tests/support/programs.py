"""The real programs that tests drive."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOPPELCLAUDE = str(Path(sys.executable).parent / "doppelclaude")


def unavailable(reason):
    """Skip on a developer's machine, but fail in CI, which installs everything."""
    (pytest.fail if os.environ.get("DOPPELCLAUDE_TESTS_NO_SKIP") else pytest.skip)(reason)


def require(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")


def eventually(condition, seconds=20):
    """The condition's first truthy value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value
