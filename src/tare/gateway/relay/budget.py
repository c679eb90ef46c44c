"""The spending cap. A request is sent only if the most that it could cost still fits."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable

from tare.conversation import Request, cost
from tare.errors import InputError, TareError
from tare.gateway.apis import ModelRequest
from tare.gateway.apis.forms import Reply
from tare.gateway.relay.bounds import dearest_usages
from tare.prices import Prices, undated


class OverBudget(TareError):
    """A request was not sent, since it could have passed the cap."""


class Budget:
    """Tracks spending, so that `counted_usd` and `uncounted_usd` stay within `limit_usd`."""

    def __init__(self, model: str, limit_usd: float, prices: Prices | None = None) -> None:
        if not limit_usd > 0:
            raise InputError(f"--max-cost must be more than 0 dollars, not {limit_usd:g}")
        self.model, self.limit_usd = model, limit_usd
        self.prices = prices or Prices()
        self._served: defaultdict[str, set[tuple[str, str, str]]] = defaultdict(set)
        """By the model that was asked for: the model, tier and region that answered."""
        if not self.has_price and math.isfinite(limit_usd):
            raise InputError(
                f"no price is known for the model {model!r}, so --max-cost cannot be kept; "
                "check the name, give it a price with --prices FILE, or run without a limit "
                "with --max-cost inf"
            )
        self.counted_usd = 0.0
        """The cost by the provider's counts. An unpriced model counts as the one that was asked
        for.
        """
        self.on_change: Callable[[float], object] = lambda committed_usd: None
        """Called with the most that may have been spent, before each request and after its reply.
        """
        self._lost_usd = 0.0
        self._in_flight: list[float] = []
        self._settled = asyncio.Event()

    @property
    def uncounted_usd(self) -> float:
        """The most that requests under way, and those whose counts never came, can have cost."""
        return self._lost_usd + sum(self._in_flight)

    @property
    def answering(self) -> set[str]:
        """The models whose prices apply: a server may answer with another than was asked for."""
        return {model for served in self._served.values() for model, _, _ in served}

    @property
    def has_price(self) -> bool:
        return all(self.prices.of(model) for model in self.answering or {self.model})

    def ceiling(self, request: ModelRequest) -> float:
        """The most that a request can cost, on the model that it names or any that has
        answered it.
        """
        asked = request.model, request.prompt.tier, request.prompt.region
        costs = (
            cost(usage, rates)
            for usage in dearest_usages(request)
            for model, tier, region in {asked, *self._served[request.model]}
            if (rates := self.prices.of(model, usage.context, None, tier, region))
        )
        return max(costs, default=0.0)

    async def reserve(self, request: ModelRequest) -> float:
        """Set a request's ceiling aside, and return it. Raises `OverBudget` if it does not fit.

        If only requests in flight are in the way, this waits for them.
        """
        while True:
            ceiling, spent = self.ceiling(request), self.counted_usd + self._lost_usd
            if spent + ceiling > self.limit_usd:
                raise OverBudget(
                    f"the next request could cost ${ceiling:.4f}, which with ${spent:.4f} so far "
                    f"would pass --max-cost {self.limit_usd:g}"
                )
            if spent + sum(self._in_flight) + ceiling <= self.limit_usd:
                self.on_change(spent + sum(self._in_flight) + ceiling)
                self._in_flight.append(ceiling)
                return ceiling
            await self._settled.wait()

    def settle(
        self, request: ModelRequest, ceiling: float, reply: Reply | None, uncounted_usd: float
    ) -> float | None:
        """Replace a request's reserved ceiling with its reply's cost, and return that if it is
        known.
        """
        self._in_flight.remove(ceiling)
        self._lost_usd += uncounted_usd
        dollars = self._count(request, reply) if reply else None
        self._settled.set()
        self._settled = asyncio.Event()
        self.on_change(self.counted_usd + self.uncounted_usd)
        return dollars

    def _count(self, request: ModelRequest, reply: Reply) -> float | None:
        model = served_model(request, reply)
        self._served[request.model].add((model, reply.tier, reply.region))
        paid, before = reply.paid(model), self.counted_usd
        self.counted_usd += sum(self.cost_of(x, request.model) for x in paid)
        is_known = reply.usage and all(self.prices.of(x.model) for x in paid)
        return self.counted_usd - before if is_known else None

    def cost_of(self, paid: Request, asked_model: str) -> float:
        """The dollars that a billed request counts against the cap."""
        terms = paid.usage.context, None, paid.tier, paid.region
        rates = self.prices.of(paid.model, *terms) or self.prices.of(asked_model, *terms)
        return cost(paid.usage, rates) if rates else 0.0


def served_model(request: ModelRequest, reply: Reply) -> str:
    """The model that answered. A dated version of the requested model counts as that model."""
    is_same = undated(reply.model) in ("", undated(request.model))
    return request.model if is_same else reply.model
