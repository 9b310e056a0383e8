"""Whether a process is over, for tests and benchmarks."""

import psutil


def has_ended(pid: int) -> bool:
    """A zombie counts, as an orphan may wait long to be reaped."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
