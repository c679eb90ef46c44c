"""What the provider billed for a recording's exchanges, by its own counts."""

from collections.abc import Iterator
from typing import NamedTuple

from tare.conversation import Rates, Request, Usage, cost
from tare.gateway.recording import Recording
from tare.prices import Prices


class BilledRequest(NamedTuple):
    scope: str
    request: Request | None
    """None if it may have been billed, and the provider gave no counts that tare can read."""
    rates: Rates | None = None
    is_embedding: bool = False

    @property
    def usd(self) -> float | None:
        return cost(self.request.usage, self.rates) if self.request and self.rates else None


def billed_requests(recording: Recording, prices: Prices) -> Iterator[BilledRequest]:
    """Each billed request, at today's prices, so that two recordings differ only by
    what they did.
    """
    rows = recording.exchange_rows
    for exchange in recording.exchanges:
        scope, reply = rows[exchange.number].scope, exchange.reply
        if not (reply and reply.usage):
            if exchange.raw.status == 200:  # an error is not billed
                yield BilledRequest(scope, None)
            continue
        # A reply may name a snapshot or a deployment that has no price of its own.
        model = reply.model if reply.model and prices.of(reply.model) else exchange.request.model
        for request in reply.paid(model or reply.model):
            yield BilledRequest(scope, request, prices.rates(request))
        if exchange.hung_up:  # the count of its output was still to come
            yield BilledRequest(scope, None)
    for embedding in recording.embeddings:
        if embedding.tokens:
            request = Request(embedding.model, Usage(input=embedding.tokens))
            yield BilledRequest(embedding.scope, request, prices.rates(request), is_embedding=True)
        elif embedding.raw.status == 200:
            yield BilledRequest(embedding.scope, None)
    yield from (BilledRequest(x.scope, None) for x in recording.others if x.may_be_paid)
