"""What the actions are worked out from, and summed in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tare.conversation import Conversation, Rates, Request, Usage, cost
from tare.conversation.breaks import CacheBreak
from tare.conversation.cost import context_cost

LARGEST_SCALE = 1.8
"""The most tokens that a provider counts for one of tare's estimate. No tokenizer is denser, so
what it counts beyond this is text that the history does not hold."""
NAMES_SHOWN = 10
"""More names would make an action's evidence too long to read."""


class PricedConversation(NamedTuple):
    """A conversation with the prices and the cache breaks that every action needs."""

    conversation: Conversation
    billed: list[tuple[Request, Rates | None]]
    """Its requests that fall in the period, each with its rates."""
    breaks: list[CacheBreak]
    """Its cache breaks that fall in the period."""


class PricedBreak(NamedTuple):
    """A cache break, with where it happened and what it cost."""

    conversation: Conversation
    request: Request
    found: CacheBreak
    dollars: float | None
    """What it cost beyond reading the same tokens from the cache. None without a price."""


def break_cost(request: Request, found: CacheBreak, rates: Rates) -> float:
    """What a break cost, beyond the price of reading the same tokens."""
    start = request.usage.cache_read
    paid = context_cost(request.usage, rates, start, start + found.tokens)
    return paid - cost(Usage(cache_read=found.tokens), rates)


@dataclass(slots=True)
class CostSum:
    """A running sum of tokens and dollars, which remembers how many entries had no price."""

    count: int = 0
    tokens: float = 0
    known_usd: float = 0.0
    unpriced: int = 0

    def add(self, tokens: float, dollars: float | None) -> None:
        self.count += 1
        self.tokens += tokens
        if dollars is None:
            self.unpriced += 1
        else:
            self.known_usd += dollars

    @property
    def cost_usd(self) -> float | None:
        """The dollars of the entries that have a price, or None if none has."""
        return None if self.unpriced == self.count else round(self.known_usd, 8)

    @property
    def rank(self) -> tuple[float, float]:
        """A key that sorts by dollars, and then by tokens."""
        return self.known_usd, self.tokens

    @staticmethod
    def sum(parts: Iterable["CostSum"]) -> "CostSum":
        rows = [(x.count, x.tokens, x.known_usd, x.unpriced) for x in parts]
        return CostSum(*map(sum, zip(*rows, strict=True)))


def dearest_first(costs: dict[str, CostSum]) -> Iterator[str]:
    return iter(sorted(sorted(costs), key=lambda name: costs[name].rank, reverse=True))
