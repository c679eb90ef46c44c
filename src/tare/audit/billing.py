"""What was paid, at each model's rates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tare import prices
from tare.audit.history import Request
from tare.audit.result import Paid
from tare.conversation import Rates


def rates(request: Request) -> Rates | None:
    return prices.rates(request.model, request.usage.context, request.time, fast=request.fast)


def cache_write_cost(request: Request, each: Rates) -> float:
    hour = request.usage.cache_write_1h
    return (request.usage.cache_write - hour) * each.cache_write + hour * each.cache_write_1h


def cost(request: Request) -> float | None:
    if (each := rates(request)) is None:
        return None
    usage = request.usage
    read = usage.input * each.input + usage.cache_read * each.cache_read
    return read + cache_write_cost(request, each) + usage.output * each.output


def paid_by_model(requests: Iterable[Request]) -> dict[str, Paid]:
    by_model = defaultdict(list)
    for request in requests:
        by_model[request.model].append(request)
    return {
        model: Paid(
            input_tokens=sum(x.usage.input for x in group),
            cache_write_tokens=sum(x.usage.cache_write for x in group),
            cache_read_tokens=sum(x.usage.cache_read for x in group),
            output_tokens=sum(x.usage.output for x in group),
            requests=len(group),
            cost_usd=_sum_if_known(map(cost, group)),
        )
        for model, group in sorted(by_model.items())
    }


def total(parts: Sequence[Paid]) -> Paid:
    return Paid(
        input_tokens=sum(x.input_tokens for x in parts),
        cache_write_tokens=sum(x.cache_write_tokens for x in parts),
        cache_read_tokens=sum(x.cache_read_tokens for x in parts),
        output_tokens=sum(x.output_tokens for x in parts),
        requests=sum(x.requests for x in parts),
        cost_usd=_sum_if_known(x.cost_usd for x in parts),
    )


def _sum_if_known(costs: Iterable[float | None]) -> float | None:
    dollars = 0.0
    for one in costs:
        if one is None:
            return None
        dollars += one
    return round(dollars, 8)
