"""What the benchmarks send, and the upstream's side of it."""

import base64
import io
import random
import re
import uuid

from PIL import Image

from diag.client import Answer, Chat, result
from diag.upstream import Call, Reply, text, tool_use
from shared.wire import Json

MODEL = "claude-sonnet-4-6"
_ORDER = re.compile(rb"\[\[(say|call) (\d+)\]\]")


def prose(size: int, topic: str = "") -> str:
    line = f'On {topic}: open "lib/parser.py", change little \u2013 then run the suite again.\n'
    return (line * (size // len(line) + 1))[:size]


def tools(count: int = 12, description: int = 900) -> list[Json]:
    shape = {"type": "object", "properties": {"path": {"type": "string"}, "lines": {"type": "integer"}}}
    names = ["read", *(f"tool_{number}" for number in range(1, count))]
    return [{"name": name, "description": prose(description, name), "input_schema": shape} for name in names]


def history(messages: int, result_size: int = 1000) -> list[Json]:
    """Rounds of question, call, result and answer, all different."""
    made: list[Json] = []
    for _ in range(messages // 4):
        topic = uuid.uuid4().hex
        call = tool_use("read", {"path": topic})
        made += [
            {"role": "user", "content": [text(f"What is in {topic}?")]},
            {"role": "assistant", "content": [text("Looking."), call]},
            {"role": "user", "content": [result(call, prose(result_size, topic))]},
            {"role": "assistant", "content": [text(f"{topic} holds a parser.")]},
        ]
    return made


def screenshot(side: int) -> Json:
    """Noise, so that its base64 has four bytes a pixel."""
    Image.frombytes("RGB", (side, side), random.randbytes(side * side * 3)).save(png := io.BytesIO(), "PNG")
    return {"type": "image", "source": _source("image/png", png.getvalue())}


def pdf(size: int) -> Json:
    return {"type": "document", "source": _source("application/pdf", b"%PDF-1.4\n" + random.randbytes(size))}


def _source(media_type: str, data: bytes) -> Json:
    return {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}


def obey(call: Call) -> Reply:
    """Each prompt ends in an order: so many words, or so many calls."""
    order = _ORDER.match(call.raw, call.raw.rfind(b"[["))
    assert order
    if order[1] == b"call":
        return Reply([tool_use("read", {"path": str(number)}) for number in range(int(order[2]))])
    return Reply([text(*(f"word{number % 10} " for number in range(int(order[2]))))])


def agent(url: str, key: str, messages: list[Json] | None = None, **fields: object) -> Chat:
    """A coding agent's conversation: 20 kB of system prompt and 12 tools."""
    chat = Chat(url, key, model=MODEL, system=prose(20_000, "this repository"), tools=tools())
    chat.fields |= fields
    chat.messages = messages or []
    return chat


def step(chat: Chat, *attached: Json, words: int = 3, calls: int = 0) -> Answer:
    """The next turn, which answers any pending calls. A wrong reply raises."""
    order = f"[[call {calls}]]" if calls else f"[[say {words}]]"
    last = chat.messages[-1]["content"] if chat.messages else []
    output = [*attached, text(prose(2000) + order)]
    results = [result(block, output) for block in last if block["type"] == "tool_use"]
    answer = chat.say(*(results or [*attached, text(f"Go on. {order}")]))
    if not answer.succeeded or (len(answer.calls), len(answer.text.split())) != (
        calls,
        0 if calls else words,
    ):
        raise RuntimeError(f"wrong reply: {answer.status} {answer.raw[-300:]!r}")
    return answer
