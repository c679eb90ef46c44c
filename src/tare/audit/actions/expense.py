"""What the actions are worked out from, and summed in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tare.conversation import Conversation, Rates, Request
from tare.conversation.breaks import CacheBreak


class PricedConversation(NamedTuple):
    conversation: Conversation
    billed: list[tuple[Request, Rates | None]]
    """The steps of its context that fall in the period."""
    breaks: list[CacheBreak]
    """Likewise."""


@dataclass(slots=True)
class Expense:
    count: int = 0
    tokens: float = 0
    known: float = 0.0
    unpriced: int = 0

    def add(self, tokens: float, dollars: float | None) -> None:
        self.count += 1
        self.tokens += tokens
        if dollars is None:
            self.unpriced += 1
        else:
            self.known += dollars

    @property
    def cost_usd(self) -> float | None:
        """What has a price, unless nothing has."""
        return None if self.unpriced == self.count else round(self.known, 8)

    @property
    def weight(self) -> tuple[float, float]:
        return self.known, self.tokens

    @staticmethod
    def sum(parts: Iterable["Expense"]) -> "Expense":
        rows = [(x.count, x.tokens, x.known, x.unpriced) for x in parts]
        return Expense(*map(sum, zip(*rows, strict=True)))


def dearest_first(expenses: dict[str, Expense]) -> Iterator[str]:
    return iter(sorted(sorted(expenses), key=lambda name: expenses[name].weight, reverse=True))
