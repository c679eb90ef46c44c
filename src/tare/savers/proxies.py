"""Savers that stand between the host and the provider: the `[proxy]` table."""

import asyncio
import json
import os
import random
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import aiohttp

from tare import gateway, processes
from tare.gateway import Exchange, RawReply, Reply
from tare.inputs import MIB
from tare.provider import ANTHROPIC_VERSION
from tare.savers.interface import Driver, FaultKind, Installation, SaverFault
from tare.savers.site import Site

_KEY = "tare-dummy-key"
_HEADERS = {
    "x-api-key": _KEY,
    **ANTHROPIC_VERSION,
    "content-type": "application/json",
}
_MAX_OUTPUT_MIB = 64
_MAX_OUTPUT_BYTES = _MAX_OUTPUT_MIB * MIB
_MAX_REQUESTS_FOR_ONE = 20
"""A proxy may ask the model for a few summaries of its own. More than this is a loop."""
_STRAIGHT_SECONDS = 600
"""The time limit with no proxy in between, where only a stalled machine can reach it."""
_POLL_SECONDS = 0.05
_PORTS = range(20_000, 32_768)
"""These lie below the ports that the system hands out, so nothing takes one as a proxy starts."""
_PORTS_TRIED = 50


class Proxy(Driver):
    """The driver of a saver that has a `[proxy]` table."""

    def __init__(self, site: Site) -> None:
        assert site.manifest.proxy
        self.site, self.table = site, site.manifest.proxy
        self._executable = site.locate(self.table.command[0])
        self.installation = Installation(instructions=site.manifest.instructions)

    def offers_more(self, reply: str) -> bool:
        return bool(self.table.offers_more and re.search(self.table.offers_more, reply))

    @contextmanager
    def running(self, upstream: str) -> Iterator["_ProxyProcess"]:
        """Start the proxy with a fresh HOME, so that no run gains from what another has left."""
        port = _free_port()
        site, values = self.site, {"port": str(port), "upstream": upstream}
        with processes.scratch_folder() as home:
            argv = [self._executable, *site.fill(self.table.command[1:], **values)]
            env = site.env | {"HOME": str(home), "ANTHROPIC_API_KEY": _KEY}
            env |= site.fill(self.table.env, **values)
            cwd = home if site.environment else site.folder  # a user's own has its files there
            try:
                child = processes.spawn(
                    argv, env=env, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
                )
            except OSError as error:
                raise SaverFault(f"cannot start {argv[0]}: {error.strerror}") from error
            try:
                process = _ProxyProcess(child, port, self.table.timeout)
                process.wait_for_port()
                yield process
            finally:
                processes.end_tree(child)


def _free_port() -> int:
    for port in random.SystemRandom().sample(_PORTS, _PORTS_TRIED):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise SaverFault("found no free port for the proxy")


class _ProxyProcess:
    def __init__(self, child: subprocess.Popen[bytes], port: int, timeout: float) -> None:
        self._child, self.port, self.timeout = child, port, timeout
        self._printed, self._last_words = 0, b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def has_flooded(self) -> bool:
        return self._printed > _MAX_OUTPUT_BYTES

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe:
            while not self.has_flooded and (chunk := os.read(pipe.fileno(), MIB)):
                self._printed += len(chunk)
                self._last_words = (self._last_words + chunk[-4096:])[-4096:]

    def wait_for_port(self) -> None:
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            if self._child.poll() is not None or self.has_flooded:
                raise self.fault("did not open its port")
            time.sleep(_POLL_SECONDS)
        raise self.fault(f"did not open its port within {self.timeout:g} s", "timed out")

    def fault(self, what: str, kind: FaultKind = "crashed") -> SaverFault:
        self._reader.join(0.5)
        if self.has_flooded:
            what, kind = f"{what}, and printed more than {_MAX_OUTPUT_MIB} MiB", "flooded"
        elif (status := self._child.poll()) is not None:
            what += f", and ended with status {status}"
        if said := self._last_words.decode(errors="replace").strip():
            what += f": {processes.last_lines(said, 3)}"
        return SaverFault(f"the proxy {what}", kind)


class ProxyConnection:
    """Sends requests to a scripted model, through a running proxy or straight."""

    def __init__(self, driver: Driver | None, running: ExitStack) -> None:
        self._reply, self._asked = Reply(), 0
        self._model = running.enter_context(gateway.serve(self._respond, cache=True))
        self._url, self._timeout, self._process = self._model.url, float(_STRAIGHT_SECONDS), None
        if isinstance(driver, Proxy):
            self._process = running.enter_context(driver.running(self._model.url))
            self._url = f"http://127.0.0.1:{self._process.port}"
            self._timeout = self._process.timeout
        elif driver is not None:
            raise TypeError(f"{driver.name} is not a proxy")

    def _respond(self, _: object) -> Reply:
        self._asked += 1
        if self._asked > _MAX_REQUESTS_FOR_ONE:
            raise SaverFault(f"made over {_MAX_REQUESTS_FOR_ONE} requests out of one", "flooded")
        return self._reply

    def send(
        self, body: dict[str, Any], reply: Reply | None = None
    ) -> tuple[list[Exchange], RawReply]:
        """Send a Messages request. Gives what reached the model, and what came back.

        Raises `SaverFault`.
        """
        self._reply, self._asked = reply or Reply("OK"), 0
        try:
            try:
                answer = asyncio.run(self._post(json.dumps(body).encode()))
            finally:
                exchanges = self._model.take()
            if not exchanges:
                raise SaverFault("answered without asking the model")
            if self._process and self._process.has_flooded:
                raise SaverFault("answered")
        except SaverFault as error:
            if self._process:
                raise self._process.fault(str(error), error.kind) from error
            raise SaverFault(f"tare's scripted model {error}") from error
        return exchanges, answer

    async def _post(self, body: bytes) -> RawReply:
        url, limit = f"{self._url}/v1/messages", aiohttp.ClientTimeout(self._timeout)
        received = bytearray()
        try:
            async with (
                aiohttp.ClientSession(headers=_HEADERS, timeout=limit) as session,
                session.post(url, data=body, allow_redirects=False) as response,
            ):
                async for chunk in response.content.iter_any():
                    received += chunk
                    if len(received) > _MAX_OUTPUT_BYTES:
                        raise SaverFault(f"sent a reply of over {_MAX_OUTPUT_MIB} MiB", "flooded")
        except TimeoutError as error:
            raise SaverFault(f"did not answer within {self._timeout:g} s", "timed out") from error
        except aiohttp.ClientError as error:
            raise SaverFault("broke off a request") from error
        if response.status != 200:
            said = " ".join(received[:200].decode(errors="replace").split())
            raise SaverFault(f"answered with status {response.status} ({said})")
        return RawReply(response.status, response.content_type, bytes(received))


@contextmanager
def open_proxy_connection(driver: Driver | None) -> Iterator[ProxyConnection]:
    """Start `driver`'s proxy and connect through it, or straight if None. Raises `SaverFault`."""
    with ExitStack() as running:
        yield ProxyConnection(driver, running)
