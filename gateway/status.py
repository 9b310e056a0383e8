"""What the daemon says about itself: health, status, metrics and the page that shows them."""

import asyncio
import time
from dataclasses import dataclass, field

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from actors.messages import Inspect
from actors.stage import Stage
from gateway.stream import json_response
from shared.wire import Json


@dataclass(frozen=True)
class Status:
    stage: Stage
    about: Json  # what is fixed at start-up
    began: float = field(default_factory=time.monotonic)

    async def health(self, _: web.Request) -> web.Response:
        return json_response({"status": "ok"})

    async def status(self, _: web.Request) -> web.Response:
        found = await self._inspect()
        del found["metrics"]
        return json_response(self.about | {"uptimeMs": round((time.monotonic() - self.began) * 1000)} | found)

    async def metrics(self, _: web.Request) -> web.Response:
        found = await self._inspect()
        return web.Response(
            body=found["metrics"].render(found["lanes"]), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    def _inspect(self) -> asyncio.Future[Json]:
        answer: asyncio.Future[Json] = asyncio.Future()
        self.stage.post(self.stage.gateway, Inspect(answer))
        return answer
