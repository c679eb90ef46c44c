"""Switches of model that lost the cache, and were cheaper all the same."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tare.audit.actions.causes import cause_of
from tare.audit.actions.costs import PricedBreak, break_cost
from tare.conversation import Pricing, cost
from tare.conversation.record import BreakCause


class CheaperSwitches(NamedTuple):
    """The cache breaks that a switch to a cheaper model more than paid for."""

    misses: list[PricedBreak]
    saved_usd: float
    """What they saved against keeping each conversation's dearest model and its cache."""


def cheaper_switches(misses: Sequence[PricedBreak], pricing: Pricing) -> CheaperSwitches:
    """Finds the switches that paid. Conversations among the same models are judged together."""
    by_conversation: defaultdict[int, list[PricedBreak]] = defaultdict(list)
    for miss in misses:
        if cause_of(miss) == BreakCause.MODEL:
            by_conversation[id(miss.conversation)].append(miss)
    habits: defaultdict[frozenset[str], list[PricedBreak]] = defaultdict(list)
    saved: defaultdict[frozenset[str], float] = defaultdict(float)
    for switches in by_conversation.values():
        if (saving := _saving(switches, pricing)) is not None:
            models = frozenset(x.model for x in switches[0].conversation.requests)
            habits[models] += switches
            saved[models] += saving
    cheaper = [models for models in habits if saved[models] > 0]
    return CheaperSwitches(
        [miss for models in cheaper for miss in habits[models]], sum(saved[x] for x in cheaper)
    )


def _saving(switches: Sequence[PricedBreak], pricing: Pricing) -> float | None:
    """Prices one conversation's switches. None if a price is unknown, or no model was cheaper."""
    requests = switches[0].conversation.requests
    rates = [pricing(x) for x in requests]
    prices = {x.model: own.input for x, own in zip(requests, rates, strict=True) if own}
    if None in rates:
        return None
    if not any(prices[later.model] < prices[x.model] for x, later in pairwise(requests)):
        return None
    dearest = max(prices, key=prices.__getitem__)
    breaks = {x.found.at: x.found for x in switches}
    saving = 0.0
    for at, (request, own) in enumerate(zip(requests, rates, strict=True)):
        kept = own if request.model == dearest else pricing(replace(request, model=dearest))
        if request.billed and own and kept:
            saving += cost(request.usage, kept) - cost(request.usage, own)
            if at in breaks:
                saving -= break_cost(request, breaks[at], kept)
    return saving
