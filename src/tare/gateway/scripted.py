"""The gateway as a scripted model, which keeps each request that its clients sent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from aiohttp import web

from tare.gateway.apis import (
    EVENTS,
    JSON,
    ModelRequest,
    refusal,
    with_defaults,
    write_chunks,
    write_reply,
)
from tare.gateway.apis.forms import Pacing, RawReply, Reply
from tare.gateway.metering import Meter
from tare.gateway.server import (
    BodyRewriter,
    Listener,
    OtherResponder,
    OversizedListener,
    listen,
    response,
    route,
    send,
)

Responder = Callable[[ModelRequest], Reply | RawReply | Awaitable[Reply | RawReply]]
"""A script gives a `Reply`, and a recording its `RawReply`.

It runs on the gateway's event loop, so it may wait but must not block.
"""


@dataclass
class Exchange:
    """A request that the script answered, with its reply and the gateway's own timings."""

    request: ModelRequest
    reply: Reply
    own_seconds: float
    """From the request's last byte until the reply is written, less any wait for the reply."""
    first_chunk_at: float = 0
    """The `time.time` just before a paced reply's first chunk was written."""
    late_seconds: float = 0
    """How far behind its schedule the last chunk was."""


class Script:
    """Lists the requests that got a `Reply`. Only the server's thread may touch it."""

    def __init__(self, responder: Responder, meter: Meter | None = None) -> None:
        self._responder, self._meter = responder, meter
        self._exchanges: list[Exchange] = []
        self._fault: Exception | None = None

    async def handle(
        self, request: ModelRequest, http: web.BaseRequest, start: float
    ) -> web.StreamResponse:
        try:
            reply = self._responder(request)
            if not isinstance(reply, Reply | RawReply):
                paused = time.perf_counter()
                reply = await reply
                start += time.perf_counter() - paused
            if isinstance(reply, RawReply):
                return response(reply)
            if self._meter and not reply.usage:
                reply = replace(
                    reply, usage=self._meter.usage(request, with_defaults(request, reply))
                )
            answer = reply.pacing or response(write_reply(request, reply))
        except Exception as error:
            self._fault = self._fault or error
            return response(refusal(500, f"the gateway's script failed: {error!r}"))
        # Listed before the write, which can yield to `take`.
        self._exchanges.append(exchange := Exchange(request, reply, time.perf_counter() - start))
        if isinstance(answer, Pacing):
            return await _pace(exchange, answer, http, start)
        exchange.own_seconds += await send(http, answer)
        return answer

    def take(self) -> list[Exchange]:
        exchanges, fault = self._exchanges, self._fault
        self._exchanges, self._fault = [], None
        if fault:
            raise fault
        return exchanges


async def _pace(
    exchange: Exchange, pacing: Pacing, http: web.BaseRequest, start: float
) -> web.StreamResponse:
    """A reply that is not streamed comes when its last chunk would have."""
    streamed = exchange.request.stream
    answer = web.StreamResponse(headers={"content-type": EVENTS if streamed else JSON})
    first = 0 if streamed else max(0, len(pacing.texts) - 1)
    with suppress(ConnectionError):
        for index, chunk in enumerate(write_chunks(exchange.request, exchange.reply), first):
            due = start + pacing.first_seconds + index * pacing.gap_seconds
            await asyncio.sleep(due - time.perf_counter())
            exchange.late_seconds = max(0.0, time.perf_counter() - due)
            if index == first:
                await answer.prepare(http)
                exchange.first_chunk_at = time.time()
            await answer.write(chunk)
    return answer


class Gateway:
    """A running scripted model."""

    def __init__(self, server: Listener, script: Script) -> None:
        self._server, self._script = server, script
        self.url = server.url
        """Its address on 127.0.0.1, without /v1."""

    def take(self) -> list[Exchange]:
        """The model requests answered since the last take, or the error that a responder raised."""
        return self._server.call(self._script.take)

    def cpu_seconds(self) -> float:
        """The CPU time that the gateway's thread has used."""
        return self._server.call(time.thread_time)


@contextmanager
def serve(
    responder: Responder,
    *,
    cache: bool = False,
    others: OtherResponder | None = None,
    oversized: OversizedListener | None = None,
    rewrite: BodyRewriter | None = None,
    private: bool = False,
) -> Iterator[Gateway]:
    """Run a scripted model. With `cache`, replies report usage as a provider would.

    For `private`, see `listen`.
    """
    script = Script(responder, Meter() if cache else None)
    handler = partial(route, script.handle, others=others, oversized=oversized, rewrite=rewrite)
    with listen(handler, private=private) as server:
        yield Gateway(server, script)
