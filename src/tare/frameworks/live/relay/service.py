"""What a framework's client talks to in Mode B."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from aiohttp import web

from tare.frameworks.live.relay.pins import Pins, enforce
from tare.frameworks.live.relay.retries import ProviderAnswer, Upstream
from tare.frameworks.live.relay.translation import to_messages
from tare.gateway.apis import ModelRequest, refusal, write_reply
from tare.gateway.relay import Budget, OverBudget
from tare.gateway.scripted import Responder, Script
from tare.gateway.server import Listener, listen, response, route, send
from tare.provider import Provider, ProviderError
from tare.terminal import Progress, quiet

_FAULTS_OF_ONE_REQUEST = (400, 413, 422)
_DROPPED = {
    "assistant message prefill": "a request that ends with an assistant message",
    '"any" are not supported': "a forced tool call",
}
"""What newer models refuse, by the words of the refusal. No rewording would ask the same."""


@dataclass(frozen=True)
class Relayed:
    request: ModelRequest
    answer: ProviderAnswer
    enforced: tuple[str, ...]
    """What the relay changed to keep the pinned settings."""
    arrived: float
    answered: float
    """Both by `perf_counter`."""

    @property
    def own_seconds(self) -> float:
        return self.answered - self.arrived - self.answer.seconds - self.answer.lost_seconds


@dataclass(frozen=True)
class Fault:
    reason: str
    ends_run: bool = False
    """It would strike any framework, so the relay sends nothing more."""


def _explained(refusal: str) -> str:
    if what := next((what for words, what in _DROPPED.items() if words in refusal), None):
        return f"the model refuses {what}, which older ones take; try another --model ({refusal})"
    return refusal


class _Desk:
    """The relay's side on the server's thread."""

    def __init__(self, upstream: Upstream, pins: Pins) -> None:
        self.upstream, self.pins = upstream, pins
        self.key = f"tare-{secrets.token_hex(12)}"
        self.relayed: list[Relayed] = []
        self.fault: Fault | None = None
        self.allowance = 0
        self.script: Script | None = None

    async def handle(
        self, request: ModelRequest, http: web.BaseRequest, start: float
    ) -> web.StreamResponse:
        if not request.key.startswith(self.key):
            return response(refusal(401, "use the api_key that tare gave the adapter"))
        if self.script:
            return await self.script.handle(request, http, start)
        if self.fault:
            return self._refuse(self.fault)
        if self.allowance <= 0:
            return self._refuse(Fault("it made more model requests than the task can need"))
        self.allowance -= 1
        native = request.api == "anthropic"
        try:
            body, changes = enforce(self.pins, request.json if native else to_messages(request))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = error if isinstance(error, ValueError) else f"it is malformed ({error!r})"
            return self._refuse(Fault(f"a request cannot be relayed: {cause}"))
        relayed = self.relayed
        try:
            found = await self.upstream.ask(body, http.headers.get("anthropic-beta", ""))
        except OverBudget as error:
            return self._refuse(Fault(str(error), ends_run=True))
        except ProviderError as error:
            fault = Fault(_explained(str(error)), error.status not in _FAULTS_OF_ONE_REQUEST)
            return self._refuse(fault, late=relayed is not self.relayed)
        if http.transport is None:
            seconds = found.seconds + found.lost_seconds
            reason = f"its client stopped waiting for a reply that took {seconds:.0f} s"
            return self._refuse(Fault(reason), late=relayed is not self.relayed)
        changes = self.upstream.concessions.amend(changes)
        answer = response(found.raw if native else write_reply(request, found.reply))
        place, ready = len(relayed), time.perf_counter()
        relayed.append(Relayed(request, found, tuple(changes), start, ready))
        relayed[place] = replace(relayed[place], answered=ready + await send(http, answer))
        return answer

    def _refuse(self, fault: Fault, *, late: bool = False) -> web.Response:
        """A `late` request is of a conversation that is over, and must not fail the next."""
        if not (late or (self.fault and self.fault.ends_run)):
            self.fault = fault
        # Always 400, which no client tries again: the relay has done the trying.
        return response(refusal(400, f"tare's gateway: {fault.reason}"))

    def allow(self, requests: int) -> None:
        self.allowance, self.relayed = requests, []
        if self.fault and not self.fault.ends_run:
            self.fault = None

    def take(self) -> tuple[list[Relayed], Fault | None]:
        taken = list(self.relayed), self.fault
        self.allow(0)
        return taken


class PinnedRelay:
    def __init__(self, server: Listener, desk: _Desk) -> None:
        self._server, self._desk = server, desk
        self.url = server.url
        self.key = desk.key
        """What a client's key must begin with. It is not the provider's, and ends with the run."""

    def allow(self, requests: int) -> None:
        """Relay at most this many requests, until the next `take`."""
        self._server.call(lambda: self._desk.allow(requests))

    def take(self) -> tuple[list[Relayed], Fault | None]:
        """The requests answered since `allow`, and why one was refused, if one was."""
        return self._server.call(self._desk.take)

    @contextmanager
    def scripted(self, responder: Responder) -> Iterator[None]:
        """Meanwhile `responder` answers in the provider's place, which costs nothing."""
        script = self._desk.script = Script(responder)
        try:
            yield
        finally:
            self._desk.script = None
        self._server.call(script.take)


@contextmanager
def pinned_relay(
    provider: Provider, pins: Pins, budget: Budget, progress: Progress = quiet
) -> Iterator[PinnedRelay]:
    desk = _Desk(Upstream(provider, budget, progress), pins)
    with listen(partial(route, desk.handle), closing=desk.upstream.relay.close) as server:
        yield PinnedRelay(server, desk)
