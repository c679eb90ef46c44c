"""The one formula from tokens to dollars."""

from collections.abc import Callable, Iterable

import msgspec

from tare.conversation.record import Request, Usage


class Rates(msgspec.Struct, frozen=True, gc=False, cache_hash=True, kw_only=True):
    """The price of each kind of token, in dollars a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


RELATIVE_RATES = Rates(input=1, output=5, cache_read=0.1, cache_write=1.25, cache_write_1h=2)
"""The usual ratios of prices, for comparing runs on a model with no price. Never dollars."""

Pricing = Callable[[Request], Rates | None]
"""Gives a request's rates, or None for a model with no known price."""


def cost(usage: Usage, rates: Rates) -> float:
    return (
        usage.input * rates.input
        + (usage.cache_write - usage.cache_write_1h) * rates.cache_write
        + usage.cache_write_1h * rates.cache_write_1h
        + usage.cache_read * rates.cache_read
        + usage.output * rates.output
    ) / 1e6


def context_cost(usage: Usage, rates: Rates, start: float, end: float) -> float:
    """What the tokens from `start` to `end` of a request's context cost.

    A context begins with what was read from the cache, and ends with what was not cached.
    """
    read = usage.cache_read
    for_an_hour, written = read + usage.cache_write_1h, read + usage.cache_write
    dollars = 0.0
    for edge, rate in (
        (read, rates.cache_read),
        (for_an_hour, rates.cache_write_1h),
        (written, rates.cache_write),
        (written + usage.input, rates.input),
    ):
        if start < edge:
            if end <= edge:
                return (dollars + max(0, end - start) * rate) / 1e6
            dollars, start = dollars + (edge - start) * rate, edge
    return dollars / 1e6


def total_cost(requests: Iterable[Request], pricing: Pricing) -> float | None:
    """Adds up the requests' cost in dollars, or gives None if one of them has no price.

    Each is priced alone, since a long request can have higher rates.
    """
    dollars = 0.0
    for request in requests:
        if (rates := pricing(request)) is None:
            return None
        dollars += cost(request.usage, rates)
    return dollars
