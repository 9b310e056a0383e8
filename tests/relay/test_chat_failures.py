"""How the translator reports a provider's errors."""

import json

import pytest

from diag.upstream import Reply
from tests.relay.support import frame, request

FIGURES = "prompt is too long: 108000 tokens > 100000 maximum"
NO_FIGURES = "prompt is too long for the model's context window"


@pytest.mark.parametrize(
    ("words", "reported"),
    [
        (
            "maximum context length is 100000 tokens. However, your messages resulted in 108000 tokens.",
            FIGURES,
        ),
        (
            "maximum context length is 100000 tokens. However, you requested about 108000 tokens",
            FIGURES,
        ),
        (
            "request (108000 tokens) exceeds the available context size (100000 tokens), try increasing it",
            FIGURES,
        ),
        ("The input token count (108000) exceeds the maximum number of tokens allowed (100000).", FIGURES),
        ("This model's maximum prompt length is 100000 but the request contains 108000 tokens.", FIGURES),
        ("Your request exceeded model token limit: 100000 (requested: 108000)", FIGURES),
        (FIGURES, FIGURES),
        ("Your input exceeds the context window of this model.", NO_FIGURES),
        ("Please reduce the length of the messages or completion.", NO_FIGURES),
    ],
)
async def test_an_overflow_gets_the_words_that_make_claude_code_compact(
    translator, upstream, words, reported
):
    upstream.script(Reply(status=400, error=words), Reply(raw=[frame({"error": {"message": words}})]))
    for _ in range(2):
        answer = await translator.send(request())
        assert (answer.status, answer.json["error"]) == (
            400,
            {"type": "invalid_request_error", "message": reported},
        )


@pytest.mark.parametrize(
    ("status", "words"),
    [(429, "Too many tokens; reduce the length of the messages"), (400, "max_tokens is too large: 32000")],
)
async def test_other_complaints_about_size_are_not_overflows(translator, upstream, status, words):
    upstream.script(Reply(status=status, error=words))
    answer = await translator.send(request())
    assert (answer.status, answer.json["error"]["message"]) == (status, words)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"error": "why"}, "why"),
        ([{"error": {"message": "why"}}], "why"),
        ({"message": "why"}, "why"),
        ({"detail": "why"}, "why"),
        (
            {"error": {"message": "Provider returned error", "metadata": {"raw": "why"}}},
            "Provider returned error: why",
        ),
        ({"error": {"message": "Bad key sk-secret."}}, "Bad key ***."),
        (7, "the provider answered with status 401"),
    ],
)
async def test_every_shape_of_error_becomes_an_envelope_without_the_key(translator, upstream, body, message):
    upstream.script(Reply(status=401, raw=[json.dumps(body).encode()]))
    answer = await translator.send(request(), headers={"x-api-key": "sk-secret"})
    assert (answer.status, answer.json["error"]) == (
        401,
        {"type": "authentication_error", "message": message},
    )
