"""Ask a real local model one question, by every route: `python -m diag.local_model MODEL.gguf`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from diag.client import Chat
from diag.daemon import Daemon
from diag.local_model.server import WINDOW, llama_server
from diag.sealed import sealed_environment
from shared.bundled import bundled_claude
from shared.wire import Json

SYSTEM = "Answer briefly."
QUESTION = "What is the capital of France?"
EXPECTED = "Paris"
OUTPUT_TOKENS = 256
KEY = {"LOCAL_API_KEY": "made-up"}
RELAYS: dict[str, Json] = {
    "translator": {"upstreamApi": "openai-completions"},
    "fold": {"foldSystemMessages": True},
    "inline fold": {"foldSystemMessages": "inline"},
}


def write_provider(home: Path, url: str, relay: Json) -> Path:
    config = {"baseUrl": url, "model": "local", "maxContextTokens": WINDOW, "maxOutputTokens": OUTPUT_TOKENS}
    path = home / "local.json"
    path.write_text(json.dumps({"harness": "claude", "secretEnv": "LOCAL_API_KEY", "config": config | relay}))
    return path


def through_launcher(home: Path, provider: Path) -> str:
    env = sealed_environment(home, **KEY, CLAUDE_CODE_MAX_RETRIES="0")
    env["PATH"] = f"{bundled_claude().parent}{os.pathsep}{env['PATH']}"
    # Claude Code's own prompt and tools would not fit a small model's window.
    arguments = [str(provider), "--run", QUESTION, "--system-prompt", SYSTEM, "--tools", ""]
    command = [sys.executable, "-I", "-m", "cli", "launch", *arguments]
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=300)
    return done.stdout if done.returncode == 0 else f"exit {done.returncode}: {done.stdout} {done.stderr}"


def through_daemon(home: Path, provider: Path) -> str:
    with Daemon(home, DOPPELCLAUDE_PROVIDER=str(provider), **KEY) as daemon:
        answer = Chat(daemon.url, daemon.key, model="local", max_tokens=OUTPUT_TOKENS, system=SYSTEM).say(
            QUESTION
        )
    return answer.text if answer.succeeded else f"status {answer.status}: {answer.json.get('error')}"


def check(route: str, ask: Callable[[Path, Path], str], url: str, relay: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        answer = " ".join(ask(Path(folder), write_provider(Path(folder), url, RELAYS[relay])).split())
    print(f"{'ok' if EXPECTED in answer else 'FAILED':8}{route:10}{relay:13}{answer[:300]}", flush=True)
    return EXPECTED in answer


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m diag.local_model", description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF chat model; diag/local_model/smollm.py makes one")
    parser.add_argument("--llama-server", default="llama-server", metavar="PATH")
    arguments = parser.parse_args()
    program = shutil.which(arguments.llama_server)
    if not program:
        parser.error(f"{arguments.llama_server} is not installed; conda-forge's llama.cpp has it")
    if not arguments.model.is_file():
        parser.error(f"{arguments.model} is not a file")
    routes = {"launcher": through_launcher, "daemon": through_daemon}
    with tempfile.TemporaryDirectory() as home, llama_server(program, arguments.model, Path(home)) as url:
        passed = [check(route, ask, url, relay) for route, ask in routes.items() for relay in RELAYS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
