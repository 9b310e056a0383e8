"""Turns through the daemon, each beside the same turn through the baseline."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from diag.bench.resources import settle
from diag.bench.workload import agent, history, pdf, screenshot, step, tools
from diag.client import Chat
from diag.daemon import KEY, Daemon
from diag.sealed import sealed_environment
from diag.upstream import Upstream, text

Start = Callable[..., Chat]
Timed = Callable[[], float]  # milliseconds
Scenario = Callable[[Start], Iterator[Timed]]  # prepares between the timed calls that it yields


def _warm(start: Start) -> Iterator[Timed]:
    step(chat := start())
    while True:
        yield partial(_first_token, chat)


def _whole_reply(start: Start, words: int) -> Iterator[Timed]:
    while True:
        step(chat := start())  # a new one each time, or the replies would fill the context window
        yield partial(_last_token, chat, words)


def _tool_result(start: Start, calls: int = 1, pdf_size: int = 0) -> Iterator[Timed]:
    chat = start()
    while True:
        chat = start() if pdf_size else chat
        step(chat, calls=calls)
        yield partial(_first_token, chat, *([pdf(pdf_size)] if pdf_size else []))


def _fresh(start: Start, *, recurring: bool = True) -> Iterator[Timed]:
    step(start())
    while True:
        yield partial(_first_token, start() if recurring else start(system=uuid.uuid4().hex * 600))


def _rebuild(start: Start, messages: int, *, recurring: bool = True) -> Iterator[Timed]:
    step(chat := start(history(messages)))
    while True:
        chat.fields["max_tokens"] += not recurring
        del chat.messages[messages:]
        chat.messages[messages // 2] = {"role": "user", "content": [text(uuid.uuid4().hex)]}
        yield partial(_first_token, chat)


def _with_screenshots(start: Start, count: int, side: int) -> Iterator[Timed]:
    messages = history(40, 10_000)
    for number in range(count):
        messages[4 * number]["content"].insert(0, screenshot(side))
    return _warm(partial(start, messages))


def _concurrent(start: Start, agents: int) -> Iterator[Timed]:
    def work(chat: Chat) -> None:
        for calls in (1, 1, 1, 1, 1, 0):
            step(chat, calls=calls)

    def wall() -> float:
        began = time.perf_counter()
        with ThreadPoolExecutor(agents) as pool:
            list(pool.map(work, [start() for _ in range(agents)]))
        return (time.perf_counter() - began) * 1000

    yield wall


def _first_token(chat: Chat, *attached: dict[str, object]) -> float:
    return step(chat, *attached).first_ms


def _last_token(chat: Chat, words: int) -> float:
    return step(chat, words=words).end_ms


SCENARIOS: dict[str, Scenario] = {
    "warm turn": _warm,
    "tool result": _tool_result,
    "new conversation": _fresh,
    "one-shot": lambda start: _fresh(partial(start, system="Write a title.", tools=[])),
    "new conversation, new settings": partial(_fresh, recurring=False),
    "rebuild, 200 messages": partial(_rebuild, messages=200),
    "rebuild, 200, new settings": partial(_rebuild, messages=200, recurring=False),
    "rebuild, 2,000 messages": partial(_rebuild, messages=2000),
    "warm, 200 messages": lambda start: _warm(partial(start, history(200))),
    "warm, 2,000 messages": lambda start: _warm(partial(start, history(2000))),
    "warm, 5 MB of screenshots": partial(_with_screenshots, count=10, side=350),
    "warm, a refitted 9 MB image": partial(_with_screenshots, count=1, side=1500),
    "warm, 43 tools of 4 kB": lambda start: _warm(partial(start, tools=tools(43, 4000))),
    "warm, not streamed (end)": lambda start: _whole_reply(partial(start, stream=False), words=3),
    "20 tool results": partial(_tool_result, calls=20),
    "tool result, 2 MB PDF": partial(_tool_result, pdf_size=2_000_000),
    "2,000 deltas (end)": partial(_whole_reply, words=2000),
    "20,000 deltas (end)": partial(_whole_reply, words=20_000),
    "8 agents, 6 turns (wall)": partial(_concurrent, agents=8),
    "32 agents, 6 turns (wall)": partial(_concurrent, agents=32),
}


def run(home: Path, upstream: Upstream, runs: int, only: str = "") -> None:
    print(f"{'ms to the first token':34}{'daemon':>9}{'baseline':>10}{'ratio':>7}")
    with (
        Daemon(home / "daemon", upstream.url) as daemon,
        _baseline(home / "baseline", upstream) as (url, pid),
    ):
        for name in (name for name in SCENARIOS if only in name):
            both = (SCENARIOS[name](partial(agent, each, KEY)) for each in (daemon.url, url))
            pairs = []
            for _, *timed in zip(range(runs), *both, strict=False):  # in turn, so that both see the same load
                pairs.append([_alone(each, daemon.process.pid, pid) for each in timed])
            ours, theirs = map(median, zip(*pairs, strict=True))
            print(f"{name:34}{ours:9.1f}{theirs:10.1f}{ours / theirs:7.2f}", flush=True)


def _alone(timed: Timed, *servers: int) -> float:
    settle(*servers)
    return timed()


@contextmanager
def _baseline(home: Path, upstream: Upstream) -> Iterator[tuple[str, int]]:
    environment = sealed_environment(home, ANTHROPIC_BASE_URL=upstream.url, ANTHROPIC_API_KEY="made-up")
    with subprocess.Popen(
        [sys.executable, "-I", "-m", "diag.bench.baseline"],
        env=environment,
        cwd=home,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().decode().strip(), server.pid
        finally:
            os.killpg(server.pid, signal.SIGKILL)
