"""The real daemon and the real Claude Code at work, against scripted replies."""

import secrets
import signal
import tempfile
from pathlib import Path

from diag.client import Answer, Chat, result
from diag.daemon import Daemon
from diag.upstream import Call, Reply, Upstream, text, thinking, tool_use

_READ = {
    "name": "read",
    "description": "Read a file.",
    "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
}
_ROW = "{:<22}{:<11}{:<12}{:>11}   {}"


class DemoFailed(Exception):
    pass


def run(*, serve: bool, port: int) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="doppelclaude-demo-") as home,
        Upstream(_canned, keep=8) as upstream,
        Daemon(
            Path(home), upstream.url, PORT=str(port), DOPPELCLAUDE_HTTP_API_KEY=f"demo-{secrets.token_hex(8)}"
        ) as daemon,
    ):
        print("The daemon and Claude Code are real. The replies are scripted: no model or account is used.\n")
        _converse(daemon, upstream)
        if serve:
            print(
                f"\nServing scripted replies until Ctrl-C.\n  URL: {daemon.url}\n  Key: {daemon.key}",
                flush=True,
            )
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            daemon.process.wait()


def _converse(daemon: Daemon, upstream: Upstream) -> None:
    def show(step: str, answer: Answer, expected_lane: str) -> None:
        record = daemon.completion(answer.headers["request-id"])
        if not answer.succeeded or record["lane"] != expected_lane:
            raise DemoFailed(f"{step}: got {answer.json} on the lane {record['lane']}")
        said = answer.text or " ".join(f"calls {c['name']}({c['input']['path']})" for c in answer.calls)
        print(_ROW.format(step, record["lane"], record["sync"], f"{answer.first_ms:.0f} ms", said))

    upstream.script(
        [thinking("The notes will say."), tool_use("read", {"path": "notes.txt"})],
        [text("The release ", "is on Friday.")],
        [text("You are welcome.")],
        [text("It is on Monday now.")],
    )
    chat = Chat(daemon.url, daemon.key, system="You answer from the user's files.", tools=[_READ])
    print(_ROW.format("turn", "lane", "sync", "first token", "reply"))
    show("1. A question", asked := chat.say("When is the release?"), "opened")
    show("2. The tool's result", chat.say(result(asked.calls[0], "Release: Friday")), "continued")
    show("3. A follow-up", chat.say("Thanks."), "continued")
    chat.messages[2]["content"] = [result(asked.calls[0], "Release: Monday")]
    show("4. An edited history", chat.say("And now?"), "reused")
    print(f"\n4 client requests made {len(upstream.calls)} upstream requests.")
    print("A continued lane is a warm Claude Code; a rebuild starts a new one on the client's history.")


def _canned(call: Call) -> Reply:
    counts = f"{len(call.body['messages'])} message(s) and {len(call.body['tools'])} tool(s)"
    return Reply([text("This is a scripted reply. ", f"Your request reached the upstream with {counts}.")])
