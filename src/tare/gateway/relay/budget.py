"""The cost limit. A request is sent only if the most that it could cost still fits."""

import math
import re

from tare.conversation import Usage, cost
from tare.errors import InputError
from tare.prices import Prices

HIDDEN_TOKENS = 1000
"""Room for the provider's own prompt about tools, which is a few hundred tokens."""


class Budget:
    def __init__(self, model: str, limit_usd: float, prices: Prices | None = None) -> None:
        if not limit_usd > 0:
            raise InputError(f"--max-cost must be more than 0 dollars, not {limit_usd:g}")
        self.model, self.limit_usd = model, limit_usd
        self.prices = prices or Prices()
        self.answering: set[str] = set()
        """The models whose prices apply: a server may answer with another than was asked for."""
        if not self.has_price and math.isfinite(limit_usd):
            raise InputError(
                f"no price is known for the model {model!r}, so --max-cost cannot be kept; "
                "check the name, or run without a limit with --max-cost inf"
            )
        self.counted_usd = 0.0
        """What the provider's usage adds up to. A model without a price counts as `model` would."""
        self.uncounted_usd = 0.0
        """The most that requests under way, and those whose usage never came, can have cost."""

    @property
    def has_price(self) -> bool:
        return all(self.prices.of(model) for model in self.answering or {self.model})

    def ceiling(self, body: bytes, max_tokens: int) -> float:
        """No token is shorter than a byte, and the dearest input is an hour's cache write."""
        tokens = len(body) + HIDDEN_TOKENS
        known = [
            x for model in {self.model, *self.answering} if (x := self.prices.of(model, tokens))
        ]
        cached = tokens if b'"cache_control"' in body else 0
        worst = Usage(tokens, 0, 0, max_tokens), Usage(0, cached, 0, max_tokens, cached)
        return max((cost(usage, rates) for usage in worst for rates in known), default=0.0)

    def reserve(self, ceiling: float) -> bool:
        fits = self.counted_usd + self.uncounted_usd + ceiling <= self.limit_usd
        if fits:
            self.uncounted_usd += ceiling
        return fits

    def release(self, ceiling: float) -> None:
        self.uncounted_usd = max(0.0, round(self.uncounted_usd - ceiling, 12))

    def settle(self, ceiling: float, usage: Usage | None, answered_as: str) -> float | None:
        """Put a reply's cost in the place of its ceiling. None if the cost is unknown."""
        model = self.model if _undated(answered_as) in ("", _undated(self.model)) else answered_as
        self.answering.add(model)
        if not usage:
            return None
        self.release(ceiling)
        own = self.prices.of(model, usage.context)
        if rates := own or self.prices.of(self.model, usage.context):
            self.counted_usd += cost(usage, rates)
        return cost(usage, own) if own else None


def _undated(model: str) -> str:
    """An alias is answered by the version that it stands for."""
    return re.sub(r"(-0)?[-@](\d{8}|latest)$|-0$", "", model.lower())
