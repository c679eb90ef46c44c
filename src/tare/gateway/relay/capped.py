"""The relay as a sandboxed agent sees it: it holds the key, and passes only what it can price."""

import asyncio
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from tare.conversation import Request
from tare.gateway.apis import FaultyRequest, ModelRequest, read_reply, refusal
from tare.gateway.apis.forms import RawReply, Reply
from tare.gateway.relay.bounds import provider_side_work
from tare.gateway.relay.budget import Budget, OverBudget, served_model
from tare.gateway.relay.forwarding import Client, Outgoing, Relay, Response, passed_on
from tare.gateway.server import Listener, key_of, listen, model_request, response, too_large
from tare.provider import FAULTS_OF_A_REQUEST, Provider

TIMEOUT_SECONDS = 3600
"""The limit on one reply. The longest reply that a model may write takes most of that."""
LAST_REPLIES_SECONDS = 120
"""How long a finished run waits for the counts of replies that its agent did not wait for."""
_PATHS = {
    "anthropic": ("/messages", "/messages/count_tokens"),
    "openai": ("/responses", "/responses/input_tokens"),
}
"""By vendor: where a model is asked, and where tokens are counted."""
_OF_THE_ACCOUNT = re.compile(
    r"(?i)authorization|.*api-key|(set-)?cookie|content-length"
    r"|.*-(organization|project|workspace|user-profile)(-id)?"
)
"""Headers that neither side may pass to the other. A hidden key changes a body's length."""

_OUT_OF_CREDIT = re.compile(r"credit balance|usage limits|insufficient_quota|billing")
"""Anthropic says this with a 400, though the request is not at fault."""


@dataclass
class AgentRun:
    """What one run of an agent sent and spent. Read it once the run's block has ended."""

    key: str = field(default_factory=lambda: f"tare-{secrets.token_hex(16)}", repr=False)
    """The agent's API key. It is not the provider's, and ends with the run."""
    spent_usd: float = 0
    uncounted_usd: float = 0
    """The most that replies whose counts never came can have cost."""
    paid: list[Request] = field(default_factory=list)
    exchanges: list[tuple[ModelRequest, Reply]] = field(default_factory=list, repr=False)
    provider_faults: list[str] = field(default_factory=list)
    """Errors that no change to the agent caused, whether or not it then tried again."""
    refusals: list[str] = field(default_factory=list)
    """Why tare would not pass a request."""
    capped: bool = False
    """Whether a request was refused because it could have passed the cap."""


class _SandboxedClient(Client):
    """Passes on a good reply as it comes, but holds back an error, which may quote the key."""

    async def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        if status == 200:
            await super().begin(status, _without_account(headers))


class _RelayHandler:
    """Checks, forwards and bills each request of the agents. It runs on the server's thread."""

    def __init__(self, provider: Provider, budget: Budget) -> None:
        self._provider, self._budget = provider, budget
        self.relay = Relay(budget)
        self._runs: dict[str, tuple[AgentRun, set[asyncio.Task[object]]]] = {}

    def admit(self, run: AgentRun) -> None:
        self._runs[run.key] = run, set()

    async def dismiss(self, run: AgentRun, seconds: float) -> None:
        _, in_flight = self._runs.pop(run.key)
        if in_flight:
            _, late = await asyncio.wait(in_flight, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def handle(self, http: web.BaseRequest, path: str) -> web.StreamResponse:
        try:
            body = await http.read()
        except web.HTTPRequestEntityTooLarge:
            return response(too_large())
        if key_of(http) not in self._runs:
            return response(refusal(401, "use the key that tare gave this run"))
        run, in_flight = self._runs[key_of(http)]
        task = asyncio.create_task(self._answer(run, http, path.removeprefix("/v1"), body))
        in_flight.add(task)
        task.add_done_callback(in_flight.discard)
        return await task

    async def _answer(
        self, run: AgentRun, http: web.BaseRequest, path: str, body: bytes
    ) -> web.StreamResponse:
        if http.method != "POST" or path not in _PATHS[self._provider.vendor]:
            cause = f"only model calls and token counting pass, not {http.method} {path[:80]}"
            if http.method == "POST":  # agents probe with the other methods, and do without
                run.refusals.append(cause)
            return response(refusal(404, f"tare's relay: {cause}"))
        try:
            request = model_request(http, path, body)
            self._check(request, body)
        except FaultyRequest as error:
            run.refusals.append(str(error))
            return response(refusal(400, f"tare's relay: {error}"))
        outgoing, got, client = self._outgoing(http, path, body), Response(), _SandboxedClient(http)
        if request is None:
            await self.relay.send(outgoing, got, client)
            return self._answer_with(got, client)
        try:
            await self.relay.send_paid(outgoing, request, got, client)
        except OverBudget as error:
            run.capped = True
            return response(refusal(400, f"tare's relay: {error}"))
        finally:
            self._note(run, request, got)
        return self._answer_with(got, client)

    def _check(self, request: ModelRequest | None, body: bytes) -> None:
        """Raises `FaultyRequest`. A request to count tokens costs nothing, but may name a tool."""
        try:
            work = provider_side_work(request.json if request else json.loads(body))
        except (ValueError, AttributeError, RecursionError):
            raise FaultyRequest("the request is not a JSON object that tare can read") from None
        if work:
            raise FaultyRequest(f"{work} is refused: it would escape the sandbox or the cap")
        if request is None:
            return
        prices, model, tier = self._budget.prices, request.model, request.prompt.tier
        if not prices.of(model):
            raise FaultyRequest(f"the model {model[:80]!r} has no price, so the cap cannot be kept")
        if tier and not prices.lists_tier(model, tier):
            raise FaultyRequest(f"the tier {tier[:40]!r} has no price, so the cap cannot be kept")

    def _outgoing(self, http: web.BaseRequest, path: str, body: bytes) -> Outgoing:
        provider = self._provider
        query = "?beta=true" if http.query.get("beta") == "true" else ""
        headers = [*_without_account(passed_on(http.headers)), *provider.key_headers().items()]
        address = f"{provider.url}/v1{path}{query}"
        return Outgoing(address, headers, body, "POST", provider.proxy(), TIMEOUT_SECONDS)

    def _answer_with(self, got: Response, client: Client) -> web.StreamResponse:
        if client.answer is not None:
            return client.answer
        if not got.status:
            said = refusal(502, f"tare's relay got no reply from the provider: {got.error}")
            return response(RawReply(said.status, said.content_type, said.body))  # may be retried
        text = self._provider.redact(got.body.decode(errors="replace"))
        headers = _without_account(passed_on(got.headers))
        return web.Response(status=got.status, headers=headers, body=text.encode())

    def _note(self, run: AgentRun, request: ModelRequest, got: Response) -> None:
        run.uncounted_usd += got.uncounted_usd
        if reply := got.reply:
            paid = reply.paid(served_model(request, reply))
            run.paid += paid
            run.spent_usd += sum(self._budget.cost_of(x, request.model) for x in paid)
            run.exchanges.append((request, reply))
        if fault := self._fault_in(request, got):
            run.provider_faults.append(fault)

    def _fault_in(self, request: ModelRequest, got: Response) -> str | None:
        provider = self._provider
        if got.reply:
            return None if got.reply.usage else f"a reply from {provider.url} had no token counts"
        if got.status not in (0, 200):
            said = str(provider.refused(got.status, got.raw.body, got.headers))
            is_the_agents = got.status in FAULTS_OF_A_REQUEST and not _OUT_OF_CREDIT.search(said)
            return None if is_the_agents else said
        if got.ended == "hung-up":  # it was not sent, or the run ended first
            return None
        cause: object = got.error
        try:
            read_reply(request.api, got.raw)
        except ValueError as error:
            cause = cause or error
        return None if "context_length_exceeded" in str(cause) else str(provider.broken(cause))


def _without_account(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if not _OF_THE_ACCOUNT.fullmatch(name)]


class CappedRelay:
    """A running relay, which gives each run of an agent its own key and its own bill."""

    def __init__(self, server: Listener, handler: _RelayHandler) -> None:
        self._server, self._handler = server, handler
        self.url = server.url
        """Its address on 127.0.0.1. A client may add /v1, or leave it out."""

    @contextmanager
    def run(self) -> Iterator[AgentRun]:
        """Admit one run of an agent. Leaving the block normally waits for its replies in flight."""
        run, seconds = AgentRun(), 0
        self._server.call(lambda: self._handler.admit(run))
        try:
            yield run
            seconds = LAST_REPLIES_SECONDS
        finally:
            self._server.run(self._handler.dismiss(run, seconds))


@contextmanager
def capped_relay(provider: Provider, budget: Budget) -> Iterator[CappedRelay]:
    """Serve a relay to `provider` on a loopback port, which spends no more than `budget`."""
    handler = _RelayHandler(provider, budget)
    with listen(handler.handle, closing=handler.relay.close) as server:
        yield CappedRelay(server, handler)
