"""What the daemon costs to keep running. Memory is PSS, so this needs Linux."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from diag.bench.workload import agent, step
from diag.daemon import Daemon
from diag.upstream import Upstream

IDLE_SECONDS = 10


def run(home: Path, upstream: Upstream, runs: int) -> None:
    starts = []
    for _ in range(runs):
        began = time.perf_counter()
        with Daemon(home, upstream.url):
            starts.append(time.perf_counter() - began)
    print(f"start-up to listening    {median(starts):7.2f} s")
    with Daemon(home, upstream.url) as daemon:
        process = psutil.Process(daemon.process.pid)
        print(f"daemon alone, no lanes   {_megabytes(process):7.0f} MB")
        for _ in range(32):
            step(chat := agent(daemon.url, daemon.key), calls=1)
            step(chat)
        settle(process.pid)
        print(f"daemon alone, 32 lanes   {_megabytes(process):7.0f} MB")
        print(f"in all, 32 warm lanes    {_over_tree(process.pid, _megabytes):7.0f} MB")
        before = _cpu_seconds(process)
        time.sleep(IDLE_SECONDS)
        print(f"idle CPU, daemon alone   {(_cpu_seconds(process) - before) / IDLE_SECONDS:7.2%}")


def settle(*pids: int) -> None:
    """Wait, for five seconds at most, until the work that follows a reply is over."""
    for _ in range(50):
        before = sum(_over_tree(pid, _cpu_seconds) for pid in pids)
        time.sleep(0.1)
        if abs(sum(_over_tree(pid, _cpu_seconds) for pid in pids) - before) < 0.015:
            return


def _over_tree(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    root, total = psutil.Process(pid), 0.0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total


def _megabytes(process: psutil.Process) -> float:
    return process.memory_full_info().pss / 2**20


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
