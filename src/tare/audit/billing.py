"""What was paid, at each model's rates."""

from collections import defaultdict
from collections.abc import Iterable

from tare.audit.result import Paid
from tare.conversation import Pricing, Request, Usage, total_cost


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


def _paid(usage: Usage, requests: int, cost: float | None) -> Paid:
    return Paid(
        input_tokens=usage.input,
        cache_write_tokens=usage.cache_write,
        cache_read_tokens=usage.cache_read,
        output_tokens=usage.output,
        requests=requests,
        cost_usd=cost and round(cost, 8),
    )
