"""Why one bill differs from another, though their requests cannot be paired.

A bill is the requests, times their mean prompt and output, times what a token of each cost. These
factors are moved from the old value to the new in turn, so the causes add up to the change.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tare.conversation import Usage, cost
from tare.replay.billed import BilledRequest
from tare.replay.causes import SMALLEST_PER_CENT
from tare.replay.compare.result import BilledCause, BilledCauseId
from tare.wording import listed, per_cent

CauseCost = tuple[BilledCauseId, float, str]
"""A cause's id, its dollars, and its description."""


class _Factors(NamedTuple):
    requests: float
    prompt: float
    """Tokens a request, as is `output`."""
    output: float
    cache: float
    """What the prompts cost, as a share of their cost with no cache."""
    prompt_price: float
    output_price: float

    @property
    def usd(self) -> float:
        prompt = self.prompt * self.cache * self.prompt_price
        return self.requests * (prompt + self.output * self.output_price)


def costs_by_cause(
    old: Sequence[BilledRequest], new: Sequence[BilledRequest]
) -> Iterator[CauseCost]:
    """Split the change in cost into its causes. Every counted request must have a price."""
    old_embedded, new_embedded = ([x for x in side if x.is_embedding] for side in (old, new))
    was, is_now = usage_of(old_embedded).input, usage_of(new_embedded).input
    text = f"Tokens embedded: {is_now:,}, from {was:,}"
    yield "embeddings", usd_of(new_embedded) - usd_of(old_embedded), text

    old, new = ([x for x in side if x.request and not x.is_embedding] for side in (old, new))
    more = "More" if len(new) > len(old) else "Fewer"
    requests = f"{more} requests: {len(new):,}, from {len(old):,}"
    if not (old and new):
        yield "requests", usd_of(new) - usd_of(old), requests
        return
    now, after = _factors(old), _factors(new)
    old_reads, new_reads = (
        per_cent(100 * x.cache_read / (x.context or 1)) for x in map(usage_of, (old, new))
    )
    moves: list[tuple[BilledCauseId, tuple[str, ...], str]] = [
        ("requests", ("requests",), requests),
        ("prompt", ("prompt",), _of_length("prompts", now.prompt, after.prompt)),
        ("output", ("output",), _of_length("replies", now.output, after.output)),
        ("cache", ("cache",), f"The cache served {new_reads} of the prompts, from {old_reads}"),
        ("prices", ("prompt_price", "output_price"), _of_prices(old, new)),
    ]
    for cause, fields, text in moves:
        moved = now._replace(**{name: getattr(after, name) for name in fields})
        yield cause, moved.usd - now.usd, text
        now = moved


def as_causes(found: Sequence[CauseCost], old_usd: float) -> tuple[BilledCause, ...]:
    """The causes that are large enough to show, as shares of the old cost, largest rise first."""
    causes = (BilledCause(cause, round(100 * usd / old_usd, 2), text) for cause, usd, text in found)
    large = (x for x in causes if abs(x.per_cent) >= SMALLEST_PER_CENT)
    return tuple(sorted(large, key=lambda x: -x.per_cent))


def usage_of(requests: Sequence[BilledRequest]) -> Usage:
    return Usage.sum(x.request.usage for x in requests if x.request)


def usd_of(requests: Sequence[BilledRequest]) -> float:
    return sum(x.usd or 0 for x in requests)


def _factors(requests: Sequence[BilledRequest]) -> _Factors:
    priced = [(x.request.usage, x.rates) for x in requests if x.request and x.rates]
    prompts = sum(cost(replace(usage, output=0), rates) for usage, rates in priced)
    uncached = sum(cost(Usage(input=usage.context), rates) for usage, rates in priced)
    outputs = sum(cost(Usage(output=usage.output), rates) for usage, rates in priced)
    total = usage_of(requests)
    return _Factors(
        requests=len(requests),
        prompt=total.context / len(requests),
        output=total.output / len(requests),
        cache=prompts / uncached if uncached else 1,
        prompt_price=uncached / (total.context or 1),
        output_price=outputs / (total.output or 1),
    )


def _of_length(what: str, old: float, new: float) -> str:
    return f"{'Longer' if new > old else 'Shorter'} {what}: {new:,.0f} tokens each, from {old:,.0f}"


def _of_prices(old: Sequence[BilledRequest], new: Sequence[BilledRequest]) -> str:
    before, after = (
        {f"{r.model} {r.tier} {r.region}".strip() for x in side if (r := x.request)}
        for side in (old, new)
    )
    if before == after:
        return "Another mix of the same models, or of their prices for long prompts"
    come, gone = sorted(after - before or after), sorted(before - after or before)
    return f"Another model or service: {listed(come)} for {listed(gone)}"
