"""A client that sends and echoes as Amp's cloud does, which cannot itself be run against loopback."""

import uuid

from diag.client import MODEL, Chat, result

_HOUR = {"type": "ephemeral", "ttl": "1h"}
_LONGEST_DESCRIPTION = 11_664

TOOLS = [
    {
        "name": name,
        "description": f"Runs {name}. ".ljust(_LONGEST_DESCRIPTION if name == "Bash" else 300, "-"),
        "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}},
    }
    for name in ("Read", "Bash", "Task", "oracle", "edit_file", *(f"mcp__extra__{n}" for n in range(38)))
]


def thread_id():
    return f"T-{uuid.uuid4()}"


def main_prompt(thread):
    """The marker, among text that only looks like one."""
    url = "https://ampcode.com/threads"
    return [
        "You are Amp, a coding agent.",
        f"<instructions>\nAmp Thread URL: {url}/{thread_id()}\n</instructions>",
        f"Handed off from {url}/{thread_id()}\nAmp Thread URL: {url}/{thread}\nWorkspace: /project",
    ]


class Amp(Chat):
    def __init__(self, daemon, prompt, **fields):
        super().__init__(
            daemon.url,
            daemon.key,
            session=False,
            model=f"my-connection/{MODEL}",
            max_tokens=128_000,
            thinking={"type": "adaptive", "display": "summarized"},
            output_config={"effort": "high"},
            system=[{"type": "text", "text": part, "cache_control": _HOUR} for part in prompt],
            **fields,
        )
        self.headers |= {"Authorization": f"Bearer {daemon.key}", "anthropic-version": "2023-06-01"}

    def body(self):
        *earlier, last = self.messages
        *blocks, final = last["content"]
        marked = {**last, "content": [*blocks, {**final, "cache_control": {"type": "ephemeral"}}]}
        return {**self.fields, "messages": [*earlier, marked]}

    def send(self):
        answer = super().send()
        assert answer.succeeded, answer.raw
        for call in self._calls():
            call["id"] = f"TU-{uuid.uuid4().hex[:22]}"
        return answer

    def prompt(self, words):
        timezone = [] if self.messages else ["The user's timezone is Europe/Oslo."]
        return self.say("<author>owner</author>", words, *timezone)

    def answer_calls(self, *outputs):
        pairs = zip(self._calls(), outputs, strict=True)
        return self.say(
            *(result(call, [{"type": "text", "text": out}], is_error=False) for call, out in pairs)
        )

    def _calls(self):
        return [block for block in self.messages[-1]["content"] if block["type"] == "tool_use"]
