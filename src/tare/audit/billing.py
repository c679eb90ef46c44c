"""What was paid, at each model's rates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tare.audit.result import Shortfall, UsageTotals
from tare.conversation import (
    Conversation,
    Pricing,
    Rates,
    Request,
    Usage,
    cost,
    requests_of,
    total_cost,
)
from tare.histories.transcript import Transcript
from tare.prices import Prices


class _SameRates(NamedTuple):
    """The requests of one model that were billed at the same rates."""

    model: str
    rates: Rates | None
    usage: Usage
    requests: int


def totals_by_model(
    requests: Iterable[Request], pricing: Pricing
) -> tuple[dict[str, UsageTotals], UsageTotals]:
    """Sums the tokens and dollars of each model, and of all together."""
    alike: defaultdict[tuple[str, Rates | None], list[Usage]] = defaultdict(list)
    for request in requests:
        alike[request.model, pricing(request)].append(request.usage)
    groups = [_SameRates(*key, Usage.sum(usages), len(usages)) for key, usages in alike.items()]
    models = sorted({x.model for x in groups})
    by_model = {model: _totals([x for x in groups if x.model == model]) for model in models}
    return by_model, _totals(groups)


def shortfall(
    transcripts: Sequence[Transcript], conversations: Sequence[Conversation], prices: Prices
) -> Shortfall | None:
    """Gathers the signs that more was paid than the totals hold, or gives None without any."""
    host_totals = {key: total for x in transcripts for key, total in x.host_totals.items()}
    sessions: defaultdict[str, list[Request]] = defaultdict(list)
    for conversation in conversations:
        if conversation.id and conversation.id in host_totals:
            sessions[conversation.id] += requests_of([conversation])
    # Tokens are compared, since the host has prices of its own.
    short = {
        key: requests
        for key, requests in sessions.items()
        if host_totals[key].tokens > sum(x.usage.total for x in requests)
    }
    counted = total_cost((x for requests in short.values() for x in requests), prices.rates)
    unwritten = [x.unwritten for x in requests_of(conversations) if x.unwritten and x.billed]
    found = Shortfall(
        sessions=len(short),
        host_cost_usd=round(sum(host_totals[key].cost_usd for key in short), 8),
        counted_cost_usd=counted and round(counted, 8),
        unfinished_requests=len(unwritten),
        unfinished_tokens=sum(unwritten),
        uncounted_replies=sum(x.uncounted for x in transcripts),
        miscounted_replies=sum(x.miscounted for x in transcripts),
        underpriced_tokens=prices.underpriced_tokens(
            x for x in requests_of(conversations) if x.billed
        ),
    )
    doubts = found.uncounted_replies, found.miscounted_replies, found.underpriced_tokens
    return found if short or unwritten or any(doubts) else None


def _totals(groups: Sequence[_SameRates]) -> UsageTotals:
    usage = Usage.sum(x.usage for x in groups)
    costs = [cost(x.usage, x.rates) for x in groups if x.rates]
    return UsageTotals(
        input_tokens=usage.input,
        cache_write_tokens=usage.cache_write,
        cache_read_tokens=usage.cache_read,
        output_tokens=usage.output,
        requests=sum(x.requests for x in groups),
        cost_usd=round(sum(costs), 8) if len(costs) == len(groups) else None,
    )
