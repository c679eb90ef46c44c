"""The gateway between a client and its provider. It changes nothing, and writes all of it down."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count

from aiohttp import web

from tare.gateway.apis import api_at, refusal
from tare.gateway.apis.forms import RawReply
from tare.gateway.destinations import Destination
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.recording.writing import RecordingWriter
from tare.gateway.relay.forwarding import Client, Outgoing, Relay, Response, passed_on
from tare.gateway.server import (
    SCOPE,
    VARIABLE,
    betas_of,
    listen,
    response,
    too_large,
    wrong_address,
)

_HOLDS_A_KEY = re.compile(r"(?i).*(api.?key|subscription-key|authorization|token|secret)|key")


class Recorder:
    """Only the server's thread may touch it while that runs."""

    url = ""

    def __init__(self, writer: RecordingWriter, destinations: Mapping[str, Destination]) -> None:
        self._writer, self._destinations = writer, destinations
        self._numbers = count()
        self.relay = Relay()
        self.requests = 0
        """To a model."""
        self.failed = 0
        """Those of them that got an error, or that the provider cut short."""
        self.not_weighed: Counter[str] = Counter()

    async def handle(self, http: web.BaseRequest, path: str) -> web.StreamResponse:
        if not (destination := self._destinations.get(http[VARIABLE])):
            return response(wrong_address())
        try:
            body = await http.read()
        except web.HTTPRequestEntityTooLarge:
            return response(too_large())
        given = *http.headers.items(), *http.query.items()
        self._writer.hide(x.rpartition(" ")[2] for name, x in given if _HOLDS_A_KEY.fullmatch(name))
        row = ExchangeRow(
            number=next(self._numbers),
            started=round(time.time(), 3),
            method=http.method,
            path=path,
            betas=betas_of(http),
            variable=http[VARIABLE],
            scope=http[SCOPE],
        )
        try:
            return await self._relay(http, body, destination, row)
        finally:  # also when the client hangs up, which cancels this task
            row.seconds = round(time.time() - row.started, 3)
            self._writer.exchange(row, body)
            if http.method == "POST" and api_at(path):
                self.requests += 1
                self.failed += row.status != 200 or row.ended == "cut"
            else:
                self.not_weighed[f"{row.method} {row.path}"] += 1

    async def _relay(
        self, http: web.BaseRequest, body: bytes, destination: Destination, row: ExchangeRow
    ) -> web.StreamResponse:
        address = destination.address(row.path, http.rel_url.raw_query_string)
        outgoing = Outgoing(address, passed_on(http.headers), body, http.method, destination.proxy)
        got, client = Response(), Client(http)
        try:
            await self.relay.send(outgoing, got, client, partial(self._writer.reply, row.number))
        finally:
            row.status, row.content_type = got.status or row.status, got.raw.content_type
            row.ended = got.ended
        if client.answer is not None:
            return client.answer
        said = refusal(502, f"tare got no reply from {destination.base.hostname}: {got.error}")
        row.status, row.content_type, row.ended = said.status, said.content_type, "whole"
        self._writer.reply(row.number, said.body)
        return response(RawReply(said.status, said.content_type, said.body))  # may be retried


@contextmanager
def recording(
    writer: RecordingWriter, destinations: Mapping[str, Destination]
) -> Iterator[Recorder]:
    recorder = Recorder(writer, destinations)
    with listen(
        recorder.handle, private=True, cancels=True, closing=recorder.relay.close
    ) as server:
        recorder.url = server.url
        yield recorder
