"""A llama-server on loopback, for the length of a block."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from diag.client import fetch
from diag.sealed import sealed_environment

WINDOW = 8192
START_SECONDS = 120


@contextmanager
def llama_server(program: str, model: Path, home: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", home / "llama-server.log"
    command = [program, "--model", str(model), "--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", str(WINDOW), "--parallel", "1", "--threads", "1", "--temp", "0"]
    env = sealed_environment(home)
    with log.open("wb") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as server:
        try:
            if not _becomes_ready(server, url):
                raise RuntimeError(f"llama-server did not start:\n{log.read_text()[-2000:]}")
            yield url
        finally:
            server.kill()


def _becomes_ready(server: subprocess.Popen[bytes], url: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            if fetch(f"{url}/health", {}).status == 200:
                return True
        time.sleep(0.1)
    return False
