"""One request to the provider, tried again while its faults may pass."""

import asyncio
import json
import time
from dataclasses import dataclass, replace

from tare.frameworks.live.relay.pins import Concessions
from tare.gateway.apis import read_reply, read_request
from tare.gateway.apis.forms import Json, RawReply, Reply
from tare.gateway.relay import Budget, Outgoing, Relay, Response
from tare.provider import ANTHROPIC_VERSION, TIMEOUT_SECONDS, Provider, ProviderError
from tare.terminal import Progress

_PATH = "/v1/messages"


@dataclass(frozen=True)
class ProviderAnswer:
    reply: Reply
    raw: RawReply
    cost_usd: float | None
    seconds: float
    """Of the attempt that was answered."""
    lost_seconds: float
    """Of the attempts that failed, and the waits after them."""
    retried: tuple[str, ...]


class Upstream:
    """It holds each reply until it is whole, so that a framework never sees a failed attempt."""

    def __init__(self, provider: Provider, budget: Budget, progress: Progress) -> None:
        self._provider, self._proxy, self._progress = provider, provider.proxy(), progress
        self.relay = Relay(budget)
        self.concessions = Concessions()

    async def ask(self, body: Json, betas: str) -> ProviderAnswer:
        """Raises `ProviderError` or `OverBudget`."""
        waits: list[float] = []
        retried: list[str] = []
        lost = 0.0
        while True:
            sent, start = self.concessions.fit(body), time.perf_counter()
            try:
                return replace(
                    await self._attempt(sent, betas), lost_seconds=lost, retried=tuple(retried)
                )
            except ProviderError as error:
                if error.status != 400 or not self.concessions.give_way(sent, str(error)):
                    if (wait := error.next_wait(waits)) is None:
                        raise
                    self._progress(f"trying again in {wait:g} s: {error}")
                    retried.append(str(error))
                    waits.append(wait)
                    await asyncio.sleep(wait)
                lost += time.perf_counter() - start

    async def _attempt(self, body: Json, betas: str) -> ProviderAnswer:
        provider, content = self._provider, json.dumps(body, separators=(",", ":")).encode()
        headers = {"content-type": "application/json", **ANTHROPIC_VERSION}
        headers |= provider.key_headers() | ({"anthropic-beta": betas} if betas else {})
        outgoing = Outgoing(
            provider.url + _PATH, [*headers.items()], content, "POST", self._proxy, TIMEOUT_SECONDS
        )
        request, got = read_request(_PATH, content), Response()
        assert request
        await self.relay.send_paid(outgoing, request, got)
        if got.status not in (0, 200):
            raise provider.refused(got.status, got.raw.body, got.headers)
        if got.error:
            raise provider.broken(got.error)
        raw = replace(got.raw, body=provider.redact(got.body.decode(errors="replace")).encode())
        try:
            reply = read_reply("anthropic", raw)
        except ValueError as error:
            raise provider.broken(error) from None
        return ProviderAnswer(reply, raw, got.cost_usd, got.seconds, 0, ())
