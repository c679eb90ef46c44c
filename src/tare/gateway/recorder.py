"""The gateway between a client and its provider. It changes nothing, and writes all of it down."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count

from aiohttp import web

from tare.gateway.apis import api_at, embeddings, is_free, refusal
from tare.gateway.apis.forms import RawReply
from tare.gateway.destinations import Destination
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.recording.writing import RecordingWriter
from tare.gateway.relay.forwarding import Client, Outgoing, Relay, Response, passed_on
from tare.gateway.server import (
    PROCESS,
    VARIABLE,
    betas_of,
    listen,
    response,
    too_large,
    wrong_address,
)
from tare.gateway.suite import WHOLE_RUN, PytestWatch, Visit


class Recorder:
    """Relays and records each request. Only the server's thread may touch it while that runs."""

    url = ""

    def __init__(
        self,
        writer: RecordingWriter,
        destinations: Mapping[str, Destination],
        watch: PytestWatch | None = None,
        first_number: int = 0,
    ) -> None:
        self._writer, self._destinations, self._watch = writer, destinations, watch
        self._numbers = count(first_number)
        self.scopes: set[str] = set()
        """The scopes that made a request."""
        self.relay = Relay()
        self.requests = 0
        """How many requests asked a model for a reply."""
        self.failed = 0
        """How many of those got an error, or were cut short by the provider."""
        self.embeddings = 0
        self.not_weighed: Counter[str] = Counter()
        """The other requests, by method and path."""
        self.unread: set[str] = set()
        """The names in `not_weighed` that may have been billed."""
        self.used_variables: set[str] = set()
        self.sent_keys: set[str] = set()

    async def handle(self, http: web.BaseRequest, path: str) -> web.StreamResponse:
        visit = self._watch.visit_of(http[PROCESS]) if self._watch else Visit(WHOLE_RUN, 0)
        return await self.record(http, self.new_row(http, path, visit))

    def new_row(self, http: web.BaseRequest, path: str, visit: Visit) -> ExchangeRow:
        return ExchangeRow(
            number=next(self._numbers),
            started=round(time.time(), 3),
            method=http.method,
            path=path,
            betas=betas_of(http),
            variable=http[VARIABLE],
            scope=visit.scope,
            visit=visit.number,
        )

    async def record(self, http: web.BaseRequest, row: ExchangeRow) -> web.StreamResponse:
        """Relays the request, fills `row` in, and writes it."""
        if not (destination := self._destinations.get(http[VARIABLE])):
            return response(wrong_address())
        try:
            body = await http.read()
        except web.HTTPRequestEntityTooLarge:
            return response(too_large())
        given = *http.headers.items(), *http.query.items()
        self.sent_keys.update(self._writer.mask.learn_from_headers(given))
        self.used_variables.add(http[VARIABLE])
        self.scopes.add(row.scope)
        try:
            return await self._relay(http, body, destination, row)
        finally:  # also when the client hangs up, which cancels this task
            row.seconds = round(time.time() - row.started, 3)
            self._writer.exchange(row, body)
            self._count(row)

    @property
    def has_paid_traffic(self) -> bool:
        return bool(self.requests or self.embeddings or self.unread)

    def _count(self, row: ExchangeRow) -> None:
        name = f"{row.method} {row.path}"
        if row.method == "POST" and api_at(row.path):
            self.requests += 1
            if row.status != 200 or row.ended == "cut":
                self.failed += 1
        elif row.method == "POST" and embeddings.is_embedding_path(row.path):
            self.embeddings += 1
        else:
            self.not_weighed[name] += 1
            if row.status == 200 and not is_free(row.method, row.path):
                self.unread.add(name)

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
    writer: RecordingWriter,
    destinations: Mapping[str, Destination],
    watch: PytestWatch | None = None,
) -> Iterator[Recorder]:
    recorder = Recorder(writer, destinations, watch)
    with listen(
        recorder.handle, private=True, cancels=True, closing=recorder.relay.close
    ) as server:
        recorder.url = server.url
        yield recorder
