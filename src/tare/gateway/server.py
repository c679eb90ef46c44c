"""The gateway's HTTP server, on a thread of its own. Its caller decides how to answer."""

import asyncio
import re
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from tare.conversation import BYTES_A_TOKEN
from tare.gateway.apis import FaultyRequest, ModelRequest, as_json, read_request, refusal
from tare.gateway.apis.forms import RawReply

MAX_BODY_BYTES = 256 * 2**20
"""The largest request. It is well above Anthropic's limit of 32 MB, and still fits in memory."""
MAX_HEADER_BYTES = 2**20
"""Far above any provider's limit. aiohttp's own, 8,190, is less than some clouds' tokens."""
VARIABLE = web.RequestKey("variable", str)
"""The base-URL variable that the client read, which `run_command` makes a part of the path."""
PROCESS = web.RequestKey("process", str)
"""Which pytest process asks, by the address that tare's plugin gave it. Empty for any other."""
_BETA_HEADERS = "anthropic-beta", "openai-beta"

T = TypeVar("T")
Handler = Callable[[web.BaseRequest, str], Awaitable[web.StreamResponse]]
"""Takes the request, and its path below the server's address, as it was sent and with no query."""
OtherResponder = Callable[[str, str, bytes], RawReply | None]
"""Answers a request that asks no model, by its method, path and body."""
OversizedListener = Callable[[str, str], None]
"""Is told the method and path of a request that was refused for its size."""
BodyRewriter = Callable[[list[tuple[str, str]], bytes], bytes]
"""From a request's headers, query and body, gives the body that is read in its place."""
ModelHandler = Callable[[ModelRequest, web.BaseRequest, float], Awaitable[web.StreamResponse]]
"""Takes the request, its connection, and the `perf_counter` at which its last byte came."""


@dataclass(frozen=True)
class Listener:
    """A running server, and the way to run code on its thread."""

    url: str
    loop: asyncio.AbstractEventLoop

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run `coroutine` on the server's thread, and wait for it."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def call(self, function: Callable[[], T]) -> T:
        async def call() -> T:
            return function()

        return self.run(call())


@contextmanager
def listen(
    handler: Handler,
    *,
    private: bool = False,
    cancels: bool = False,
    closing: Callable[[], Coroutine[Any, Any, None]] | None = None,
) -> Iterator[Listener]:
    """Serve `handler` on a loopback port until the block ends.

    A `private` server answers only under a random path, which other users cannot know. One that
    `cancels` stops a handler whose client has left. `closing` runs after the last handler.
    """
    root = f"/{secrets.token_hex(12)}" if private else ""
    below = re.compile(f"{root}(?:/~([0-9a-f]+))?(?:/([A-Z_][A-Z0-9_]*))?(/.*)")

    async def enter(http: web.BaseRequest) -> web.StreamResponse:
        if not (found := below.fullmatch(http.rel_url.raw_path)):
            return response(wrong_address())
        http[PROCESS], http[VARIABLE] = found[1] or "", found[2] or ""
        return await handler(http, found[3])

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="gateway", daemon=True)
    thread.start()
    try:
        runner = asyncio.run_coroutine_threadsafe(_start(enter, cancels), loop).result()
        server = Listener(f"http://127.0.0.1:{runner.addresses[0][1]}{root}", loop)
        try:
            yield server
        finally:
            server.run(runner.cleanup())
            if closing:
                server.run(closing())
            server.run(_cancel_abandoned_handlers())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(
    handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]],
    cancels: bool,
) -> web.ServerRunner:
    loop = asyncio.get_running_loop()
    request = partial(web.BaseRequest, loop=loop, client_max_size=MAX_BODY_BYTES)
    server = web.Server(
        handler,
        request_factory=request,
        access_log=None,
        handler_cancellation=cancels,
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
    )
    # aiohttp sets TCP_NODELAY. Its time limit of 0 would mean none.
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    return runner


async def _cancel_abandoned_handlers() -> None:
    """aiohttp's cleanup misses a handler whose client has already left."""
    if handlers := asyncio.all_tasks() - {asyncio.current_task()}:
        for handler in handlers:
            handler.cancel()
        await asyncio.wait(handlers, timeout=1)


async def route(
    answerer: ModelHandler,
    http: web.BaseRequest,
    path: str,
    others: OtherResponder | None = None,
    oversized: OversizedListener | None = None,
    rewrite: BodyRewriter | None = None,
) -> web.StreamResponse:
    """Read a request, and pass it to `answerer` if it asks a model, or else to `others`."""
    try:
        body = await http.read()
    except web.HTTPRequestEntityTooLarge:
        if oversized:
            oversized(http.method, path)
        return response(too_large())
    except ConnectionError:
        return response(refusal(400, "the request was cut short"))
    arrived = time.perf_counter()
    if rewrite:
        body = rewrite([*http.headers.items(), *http.query.items()], body)
    try:
        if http.method == "POST" and (request := model_request(http, path, body)):
            return await answerer(request, http, arrived)
        otherwise = refusal(404, f"the gateway does not serve {http.method} {path}")
    except FaultyRequest as error:
        otherwise = refusal(400, str(error))
    if path.endswith("/count_tokens"):
        otherwise = as_json({"input_tokens": len(body) // BYTES_A_TOKEN})
    return response((others and others(http.method, path, body)) or otherwise)


def model_request(http: web.BaseRequest, path: str, body: bytes) -> ModelRequest | None:
    """Read a request, with what its headers and address add. Raises `FaultyRequest`."""
    request = read_request(path, body, key_of(http))
    return request and replace(request, betas=betas_of(http), variable=http[VARIABLE])


def betas_of(http: web.BaseRequest) -> tuple[str, ...]:
    """The values of the beta headers, the only ones that change what a request costs."""
    lines = (line for name in _BETA_HEADERS for line in http.headers.getall(name, ()))
    return tuple(sorted({beta.strip() for line in lines for beta in line.split(",")} - {""}))


def wrong_address() -> RawReply:
    return refusal(404, "use the whole base URL that tare gave, path included")


def too_large() -> RawReply:
    return refusal(413, f"a request may hold {MAX_BODY_BYTES // 2**20} MiB at most")


def key_of(http: web.BaseRequest) -> str:
    given = http.headers.get("x-api-key") or http.headers.get("x-goog-api-key")
    return given or http.headers.get("authorization", "").partition(" ")[2]


def response(raw: RawReply) -> web.Response:
    headers = {**raw.headers, "content-type": raw.content_type}
    if raw.cut:  # a byte is promised and never sent
        headers["content-length"] = str(len(raw.body) + 1)
    answer = web.Response(body=raw.body, status=raw.status, headers=headers)
    if raw.cut:
        answer.force_close()
    return answer


async def send(http: web.BaseRequest, response: web.Response) -> float:
    """Write now, headers and body at once, and give the CPU time that it took.

    Not the wall time: the write wakes the client, whose work may then run ahead of this thread.
    """
    start = time.thread_time()
    try:
        await response.prepare(http)
        await response.write_eof()
    except ConnectionError:
        response.force_close()
    return time.thread_time() - start
