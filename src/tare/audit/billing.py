"""What was paid, at each model's rates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tare.audit.result import Paid, Shortfall
from tare.audit.transcript import Transcript
from tare.conversation import Conversation, Pricing, Request, Usage, requests_of, total_cost


def paid_by_model(requests: Iterable[Request], pricing: Pricing) -> tuple[dict[str, Paid], Paid]:
    """What each model was paid, and the total."""
    by_model = defaultdict(list)
    for request in requests:
        by_model[request.model].append(request)
    sums = {
        model: (Usage.sum(x.usage for x in group), len(group), total_cost(group, pricing))
        for model, group in sorted(by_model.items())
    }
    costs = [cost for _, _, cost in sums.values()]
    total = _paid(
        Usage.sum(usage for usage, _, _ in sums.values()),
        sum(map(len, by_model.values())),
        None if None in costs else sum(cost or 0 for cost in costs),
    )
    return {model: _paid(*each) for model, each in sums.items()}, total


def shortfall(
    transcripts: Sequence[Transcript], conversations: Sequence[Conversation], pricing: Pricing
) -> Shortfall | None:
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
    counted = total_cost((x for requests in short.values() for x in requests), pricing)
    unwritten = [x.unwritten for x in requests_of(conversations) if x.unwritten and x.billed]
    found = Shortfall(
        sessions=len(short),
        host_cost_usd=round(sum(host_totals[key].cost_usd for key in short), 8),
        counted_cost_usd=counted and round(counted, 8),
        unfinished_requests=len(unwritten),
        unfinished_tokens=sum(unwritten),
        uncounted_replies=sum(x.uncounted for x in transcripts),
    )
    return found if short or unwritten or found.uncounted_replies else None


def _paid(usage: Usage, requests: int, cost: float | None) -> Paid:
    return Paid(
        input_tokens=usage.input,
        cache_write_tokens=usage.cache_write,
        cache_read_tokens=usage.cache_read,
        output_tokens=usage.output,
        requests=requests,
        cost_usd=cost and round(cost, 8),
    )
