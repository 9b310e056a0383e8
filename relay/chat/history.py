"""A Messages history as Chat Completions messages.

Each turn is translated without a look at later ones, so every request extends the one before it and
the provider's prefix cache keeps working.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import cast

import msgspec

from relay.chat.call_ids import provider_id
from relay.chat.parts import Part, as_content, parts_of
from relay.chat.reasoning import restore_reasoning
from relay.messages import (
    AssistantMessage,
    Message,
    Request,
    SystemMessage,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
    UserMessage,
)
from relay.notices import as_reminder, notice_text
from shared.wire import Json

_MEDIA_FOLLOWS = "[The attachment is in the next user message.]"


def chat_messages(request: Request) -> list[Json]:
    system = as_content(parts_of(request.system or ""))
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    # Neighbours on one side are merged, since many chat templates demand that the sides alternate.
    for by_assistant, turn in groupby(request.messages, _is_by_assistant):
        if by_assistant:
            messages.append(_assistant_turn(cast("Iterable[AssistantMessage]", turn)))
        else:
            messages += _user_turn(cast("Iterable[UserMessage | SystemMessage]", turn))
    return messages


def _is_by_assistant(message: Message) -> bool:
    return isinstance(message, AssistantMessage)


def _assistant_turn(turn: Iterable[AssistantMessage]) -> Json:
    texts: list[str] = []
    calls: dict[str, Json] = {}
    thoughts: list[Thinking] = []
    for message in turn:
        for block in [Text(message.content)] if isinstance(message.content, str) else message.content:
            if isinstance(block, Text):
                texts.append(block.text)
            elif isinstance(block, ToolUse):
                function = {"name": block.name, "arguments": msgspec.json.encode(block.input).decode()}
                calls[block.id] = {"id": provider_id(block.id), "type": "function", "function": function}
            elif isinstance(block, Thinking):
                thoughts.append(block)
    chat: Json = {"role": "assistant", "content": "".join(texts)}
    if calls:
        chat["content"] = chat["content"] or None
        chat["tool_calls"] = list(calls.values())
    if thoughts:
        restore_reasoning(thoughts, chat, calls)
    return chat


def _user_turn(turn: Iterable[UserMessage | SystemMessage]) -> list[Json]:
    """One tool message for each result, then one user message with all the rest."""
    results: list[Json] = []
    parts: list[Part] = []
    words: list[Part] = []  # the latest user message's own, held back: models answer whatever comes last
    for message in turn:
        if isinstance(message, SystemMessage):
            if text := notice_text(message):
                parts.append(as_reminder(text))
            continue
        parts += words
        words = []
        for block in [Text(message.content)] if isinstance(message.content, str) else message.content:
            if isinstance(block, ToolResult):
                result, media = _tool_message(block)
                results.append(result)
                parts += media
            else:
                words += parts_of([block])
    parts += words
    return [*results, {"role": "user", "content": as_content(parts)}] if parts else results


def _tool_message(result: ToolResult) -> tuple[Json, list[Part]]:
    """A tool message holds text only, so images and files are returned for the user message after it."""
    call_id = provider_id(result.tool_use_id)
    texts: list[str] = []
    media: list[Part] = []
    for part in parts_of(result.content or ""):
        if not isinstance(part, str):
            media.append(part)
            texts.append(_MEDIA_FOLLOWS)
        elif part:
            texts.append(part)
    if media:
        media.insert(0, f"Attached to the result of {call_id}:")
    text = "\n\n".join(texts)
    content = f"Error: {text}" if result.is_error else text
    return {"role": "tool", "tool_call_id": call_id, "content": content}, media
