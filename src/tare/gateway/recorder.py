"""The gateway between a client and its provider. It changes nothing, and writes all of it down."""

import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import count

import aiohttp
import httpx2
from aiohttp import web
from yarl import URL

from tare.gateway.apis import api_at, refusal
from tare.gateway.apis.forms import RawReply
from tare.gateway.destinations import Destination
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.recording.writing import RecordingWriter
from tare.gateway.server import (
    SCOPE,
    VARIABLE,
    betas_of,
    listen,
    response,
    too_large,
    wrong_address,
)

_OF_ONE_HOP = re.compile(
    r"(?i)connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect"
    r"|(accept|content)-encoding"
)
_HOLDS_A_KEY = re.compile(r"(?i).*(api.?key|subscription-key|authorization|token|secret)|key")


class Recorder:
    """Only the server's thread may touch it while that runs."""

    url = ""

    def __init__(self, writer: RecordingWriter, destinations: Mapping[str, Destination]) -> None:
        self._writer, self._destinations = writer, destinations
        self._numbers = count()
        self._tls = httpx2.create_ssl_context()
        self.requests = 0
        """To a model."""
        self.failed = 0
        """Those of them that got an error, or that the provider cut short."""
        self.not_weighed: Counter[str] = Counter()

    @cached_property
    def _client(self) -> aiohttp.ClientSession:
        """Not httpx2's, which would take half of the time that a first byte may lose."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # how long to wait is the client's choice
            headers={"accept-encoding": "identity"},
            skip_auto_headers=("accept", "content-type", "user-agent"),
        )

    async def close(self) -> None:
        await self._client.close()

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
        address = URL(destination.address(row.path, http.rel_url.raw_query_string), encoded=True)
        try:
            source = await self._client.request(
                http.method,
                address,
                data=body or None,
                headers=_passed_on(http.headers),
                proxy=destination.proxy,
                allow_redirects=False,
            )
        except (aiohttp.ClientError, ValueError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            said = refusal(502, f"tare got no reply from {address.host}: {cause}")
            row.status, row.content_type, row.ended = said.status, said.content_type, "whole"
            self._writer.reply(row.number, said.body)
            return response(RawReply(said.status, said.content_type, said.body))
        async with source:
            kind = source.headers.get("content-type", "")
            row.status, row.content_type = source.status, re.sub(r"[^ -~]", "?", kind)
            return await self._pass_back(source, http, row)

    async def _pass_back(
        self, source: aiohttp.ClientResponse, http: web.BaseRequest, row: ExchangeRow
    ) -> web.StreamResponse:
        answer = web.StreamResponse(status=source.status, headers=_passed_on(source.headers))
        try:
            await answer.prepare(http)
            async for chunk in _chunks(source.content):
                self._writer.reply(row.number, chunk)
                await answer.write(chunk)
        except ConnectionError:
            return answer
        row.ended = "cut" if source.content.exception() else "whole"
        if row.ended == "cut" and http.transport:
            http.transport.close()
        return answer


async def _chunks(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    try:
        async for chunk in content.iter_any():
            yield chunk
    except aiohttp.ClientError:
        yield b"".join(content._buffer)  # aiohttp raises before it gives up what came before a cut


def _passed_on(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """aiohttp unpacks a compressed body, which changes its length."""
    stale = "content-length" if "content-encoding" in headers else ""
    return [x for x in headers.items() if not _OF_ONE_HOP.fullmatch(x[0]) and x[0].lower() != stale]


@contextmanager
def recording(
    writer: RecordingWriter, destinations: Mapping[str, Destination]
) -> Iterator[Recorder]:
    recorder = Recorder(writer, destinations)
    with listen(recorder.handle, private=True, cancels=True, closing=recorder.close) as server:
        recorder.url = server.url
        yield recorder
