"""The gateway as a scripted model, and as the witness of what its clients sent."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from tare.gateway.apis import ModelRequest, refusal, write_reply
from tare.gateway.apis.forms import Reply
from tare.gateway.server import Server, listen, response, route, send

Responder = Callable[[ModelRequest], Reply | Awaitable[Reply]]
"""Runs on the gateway's event loop, so it may wait but must not block."""


@dataclass(frozen=True)
class Exchange:
    request: ModelRequest
    reply: Reply
    own_seconds: float
    """From the request's last byte until the reply is written, less any wait for the reply."""


class Script:
    """Answers and lists requests. Only the server's thread may touch it."""

    def __init__(self, responder: Responder) -> None:
        self._responder = responder
        self._exchanges: list[Exchange] = []
        self._fault: Exception | None = None

    async def handle(
        self, request: ModelRequest, http: web.BaseRequest, start: float
    ) -> web.Response:
        try:
            reply = self._responder(request)
            if not isinstance(reply, Reply):
                paused = time.perf_counter()
                reply = await reply
                start += time.perf_counter() - paused
            answer = response(write_reply(request, reply))
        except Exception as error:
            self._fault = self._fault or error
            return response(refusal(500, f"the gateway's script failed: {error!r}"))
        # Listed before the write, which can yield to `take`, and timed again after it.
        exchanges, place = self._exchanges, len(self._exchanges)
        seconds = time.perf_counter() - start
        exchanges.append(Exchange(request, reply, seconds))
        exchanges[place] = Exchange(request, reply, seconds + await send(http, answer))
        return answer

    def take(self) -> list[Exchange]:
        exchanges, fault = self._exchanges, self._fault
        self._exchanges, self._fault = [], None
        if fault:
            raise fault
        return list(exchanges)


class Gateway:
    def __init__(self, server: Server, script: Script) -> None:
        self._server, self._script = server, script
        self.url = server.url
        """`http://127.0.0.1:PORT`, without /v1."""

    def take(self) -> list[Exchange]:
        """The model requests answered since the last take, or the error that a responder raised."""
        return self._server.call(self._script.take)

    def cpu_seconds(self) -> float:
        """The CPU time that the gateway's thread has used."""
        return self._server.call(time.thread_time)


@contextmanager
def serve(responder: Responder) -> Iterator[Gateway]:
    script = Script(responder)
    with listen(partial(route, script.handle)) as server:
        yield Gateway(server, script)
