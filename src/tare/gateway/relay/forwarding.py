"""Sending one request to its provider, and its reply on to the client as it comes."""

import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import aiohttp
import httpx2
from aiohttp import web
from yarl import URL

from tare.gateway.apis import ModelRequest, read_reply
from tare.gateway.apis.forms import RawReply, Reply
from tare.gateway.recording.rows import Ending
from tare.gateway.relay.budget import Budget
from tare.gateway.server import MAX_HEADER_BYTES

_OF_ONE_HOP = re.compile(
    r"(?i)connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect"
    r"|(accept|content)-encoding"
)


@dataclass(frozen=True)
class Outgoing:
    """A request as the provider will get it."""

    address: str
    headers: Sequence[tuple[str, str]] = field(repr=False)
    body: bytes = field(repr=False)
    method: str = "POST"
    proxy: str | None = None
    timeout_seconds: float | None = None
    """The limit on the whole exchange. Without one, the client decides how long to wait."""


@dataclass
class Response:
    """The provider's response so far. It is filled in as it comes, so a cancelled relay
    keeps it.
    """

    status: int = 0
    """0 until the provider's headers have come."""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray, repr=False)
    ended: Ending = "hung-up"
    error: str = ""
    """Why the connection failed or broke."""
    connected: bool = True
    seconds: float = 0
    """From sending the request to the reply's end."""
    reply: Reply | None = None
    """The reply to a paid request, if it could be read."""
    cost_usd: float | None = None
    uncounted_usd: float = 0
    """The most that it can have cost, if the provider's counts never came."""

    @property
    def raw(self) -> RawReply:
        kind = re.sub(r"[^ -~]", "?", self.headers.get("content-type", ""))
        return RawReply(self.status, kind, bytes(self.body), cut=self.ended == "cut")


class Client:
    """The waiting client, to which a reply is passed on unchanged."""

    def __init__(self, http: web.BaseRequest) -> None:
        self._http = http
        self.answer: web.StreamResponse | None = None
        self.has_left = False

    async def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.answer = web.StreamResponse(status=status, headers=list(headers))
        try:
            await self.answer.prepare(self._http)
        except ConnectionError:
            self.has_left = True

    async def write(self, chunk: bytes) -> None:
        try:
            if self.answer is not None and not self.has_left:
                await self.answer.write(chunk)
        except ConnectionError:
            self.has_left = True

    def cut(self) -> None:
        if self._http.transport:
            self._http.transport.close()


class Relay:
    """Sends requests to a provider. Only the server's thread may use it.

    It follows no redirect, so a key goes nowhere else.
    """

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        self._tls = httpx2.create_ssl_context()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """The HTTP client. httpx2's would use up half of the delay that the relay may add."""
        return aiohttp.ClientSession(
            # Connections stay open, or a client that starts slowly would pay for a handshake.
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls, keepalive_timeout=3600),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"accept-encoding": "identity"},
            skip_auto_headers=("accept", "content-type", "user-agent"),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        outgoing: Outgoing,
        response: Response,
        client: Client | None = None,
        keep: Callable[[bytes], object] | None = None,
    ) -> None:
        """Send a request. Each chunk of the reply goes to `keep` or `response`, then to
        `client`.
        """
        start = time.perf_counter()
        try:
            async with self._session.request(
                outgoing.method,
                URL(outgoing.address, encoded=True),
                data=outgoing.body or None,
                headers=outgoing.headers,
                proxy=outgoing.proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=outgoing.timeout_seconds),
            ) as source:
                response.status, response.headers = source.status, source.headers
                if client:
                    await client.begin(source.status, passed_on(source.headers))
                async for chunk in _chunks(source.content):
                    (keep or response.body.extend)(chunk)
                    if client:
                        await client.write(chunk)
            response.ended = "whole"
        except (aiohttp.ClientError, ValueError, TimeoutError) as error:
            response.ended, response.error = "cut", _cause(error)
            response.connected = not isinstance(error, aiohttp.ClientConnectorError)
            if client and response.status:
                client.cut()
        finally:
            response.seconds = time.perf_counter() - start

    async def send_paid(
        self,
        outgoing: Outgoing,
        request: ModelRequest,
        response: Response,
        client: Client | None = None,
    ) -> None:
        """`send`, within the budget. Raises `OverBudget` in place of sending.

        The reply is read to its end even if the client leaves, since its counts come last.
        """
        assert self._budget
        ceiling = await self._budget.reserve(request)
        try:
            await self.send(outgoing, response, client)
            with suppress(ValueError):
                response.reply = read_reply(request.api, response.raw)
        finally:
            # An error status is not billed. A reply that broke half-way may have been.
            is_free = response.status not in (0, 200) or not response.connected
            is_counted = bool(response.reply and response.reply.usage)
            response.uncounted_usd = 0 if is_free or is_counted else ceiling
            response.cost_usd = self._budget.settle(
                request, ceiling, response.reply, response.uncounted_usd
            )


async def _chunks(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    try:
        async for chunk in content.iter_any():
            yield chunk
    except aiohttp.ClientError:
        yield b"".join(content._buffer)  # aiohttp raises before it gives up what came before a cut
        raise


def _cause(error: Exception) -> str:
    """Name an error without its own text, which can hold an address with a key in its query."""
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the connection closed before the reply's end"
    return getattr(error, "strerror", None) or type(error).__name__


def passed_on(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The headers to forward. The length of a compressed body is dropped, as aiohttp unpacks it."""
    stale = "content-length" if "content-encoding" in headers else ""
    return [
        (name, value)
        for name, value in headers.items()
        if not _OF_ONE_HOP.fullmatch(name) and name.lower() != stale
    ]
