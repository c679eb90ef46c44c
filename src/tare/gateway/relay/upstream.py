"""One request to the provider, within the budget, tried again while its faults may pass."""

import asyncio
import json
import time
from dataclasses import dataclass

import httpx2

from tare.errors import TareError
from tare.gateway.apis import read_reply
from tare.gateway.apis.forms import Json, RawReply, Reply
from tare.gateway.relay.budget import Budget
from tare.gateway.relay.pins import Concessions
from tare.provider import TIMEOUT_SECONDS, Provider, ProviderError
from tare.terminal import Progress


class OverBudget(TareError):
    pass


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
    def __init__(self, provider: Provider, budget: Budget, progress: Progress) -> None:
        self._provider, self._budget, self._progress = provider, budget, progress
        # Kept open between trials, or a framework that starts slowly would pay for a handshake.
        limits = httpx2.Limits(keepalive_expiry=None)
        self.client = httpx2.AsyncClient(**provider.client_options(), limits=limits)
        self.concessions = Concessions()

    async def ask(self, body: Json, betas: str) -> ProviderAnswer:
        """Raises `ProviderError` or `OverBudget`."""
        waits: list[float] = []
        retried: list[str] = []
        lost = 0.0
        while True:
            sent = self.concessions.fit(body)
            content = json.dumps(sent, separators=(",", ":")).encode()
            ceiling = self._reserve(content, body["max_tokens"])
            start = time.perf_counter()
            try:
                raw = await self._post(content, betas, ceiling)
                seconds = time.perf_counter() - start
                reply = self._read(raw)
            except ProviderError as error:
                if error.status != 400 or not self.concessions.give_way(sent, str(error)):
                    if (wait := error.next_wait(waits)) is None:
                        raise
                    self._progress(f"trying again in {wait:g} s: {error}")
                    retried.append(str(error))
                    waits.append(wait)
                    await asyncio.sleep(wait)
                lost += time.perf_counter() - start
            else:
                cost = self._budget.settle(ceiling, reply.usage, reply.model)
                return ProviderAnswer(reply, raw, cost, seconds, lost, tuple(retried))

    def _reserve(self, content: bytes, max_tokens: int) -> float:
        budget = self._budget
        ceiling = budget.ceiling(content, max_tokens)
        if not budget.reserve(ceiling):
            raise OverBudget(
                f"the next request could cost ${ceiling:.4f}, which with "
                f"${budget.counted_usd + budget.uncounted_usd:.4f} so far would pass "
                f"--max-cost {budget.limit_usd:g}"
            )
        return ceiling

    async def _post(self, content: bytes, betas: str, ceiling: float) -> RawReply:
        """A request that broke half-way keeps its ceiling, because it may have been billed."""
        headers = {"content-type": "application/json"} | (
            {"anthropic-beta": betas} if betas else {}
        )
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):  # pings can keep a stalled stream open
                response = await self.client.post("/v1/messages", content=content, headers=headers)
        except (httpx2.HTTPError, TimeoutError) as error:
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                self._budget.release(ceiling)
            raise self._provider.broken(error) from None
        if response.status_code != 200:
            self._budget.release(ceiling)
            raise self._provider.refused(response)
        text = self._provider.redact(response.text)
        return RawReply(200, response.headers.get("content-type", ""), text.encode())

    def _read(self, raw: RawReply) -> Reply:
        try:
            return read_reply("anthropic", raw)
        except ValueError as error:
            raise self._provider.broken(error) from None
