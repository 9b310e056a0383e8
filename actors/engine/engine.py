"""A runtime's Claude Code: continue the running one if it can carry the turn unchanged, or start another."""

import asyncio
from collections.abc import Callable

from actors.engine import verdict
from actors.engine.conversation import Conversation
from actors.engine.site import Site
from actors.engine.transcript import Transcript
from actors.history import blocks_of
from actors.messages import Attempted, Died
from actors.turn import Configuration, Request, Trace, Turn
from shared.wire import Json


class Engine:
    def __init__(self, site: Site, tell: Callable[[object], None]) -> None:
        self._site = site
        self._tell = tell
        self._current: Conversation | None = None
        self._lives: set[asyncio.Task[None]] = set()  # a replaced process may still be dying

    def start(self, configuration: Configuration, transcript: Transcript | None = None) -> Conversation:
        self.kill()
        self._current = Conversation(self._site, configuration, transcript, self._tell)
        self._lives.add(life := self._current.query.life)
        life.add_done_callback(self._ended)
        return self._current

    async def attempt(self, turn: Turn, trace: Trace, trigger: str, *, continued: bool) -> Attempted:
        current, cause = self._current, turn.request.import_cause
        if cause and trigger == "turn":
            trigger = "rich_content_replay"
        elif current and (continued or current.is_blank):
            if attempted := await current.advance(turn, trace):
                return attempted
            if current.query.alive:
                trigger, cause = "continuation_replay", "altered_result"
            else:
                trigger, cause = "dead_query_retry", "process_died"
                trace.note("compensation", kind="dead_query_retry")
        return await self._restart(turn, trace, trigger, cause)

    def kill(self) -> None:
        if self._current:
            self._current.query.kill()

    async def gone(self) -> None:
        await asyncio.gather(*self._lives, return_exceptions=True)

    async def _restart(self, turn: Turn, trace: Trace, trigger: str, cause: str | None) -> Attempted:
        request, transcript = turn.request, None
        if len(request.history) > 1 or request.import_cause:
            transcript = Transcript(request.history, request.configuration.model, self._site.account_context)
        fresh = self.start(request.configuration, transcript)
        rebuild = self._rebuild_counts(request, transcript) if transcript else None
        trace.note(
            "query_created", queryId=fresh.query.id, trigger=trigger, forcedCause=cause, rebuild=rebuild
        )
        # After an import, empty input starts a turn and adds nothing to it.†
        if attempted := await fresh.ask([] if transcript else request.history[-1].content, turn, trace):
            return attempted
        trace.note("compensation", kind="unexpected_exit", error=fresh.query.failure)
        return Attempted(verdict.process_died())

    def _ended(self, life: asyncio.Task[None]) -> None:
        self._lives.discard(life)
        if self._current and self._current.query.life is life:
            self._tell(Died())

    def _rebuild_counts(self, request: Request, transcript: Transcript) -> Json:
        results = (b.content for message in request.history for b in message.blocks[: len(message.results)])
        return {
            "contextSource": "own" if self._site.account_context else "none",
            "contextAttachments": int(bool(self._site.account_context)),
            "emptyToolResults": sum(not blocks_of(result) for result in results),
            "sanitizedToolIds": transcript.renamed,
            "synthesizedToolResults": request.repairs.synthesized,
            "droppedToolResults": request.repairs.dropped,
        }
