"""Where to look: the bill by day, by project and by session."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from tare.audit.actions.costs import CostSum, PricedConversation, dearest_first
from tare.audit.actions.result import UNRECORDED, ContextCurve, SessionSubtotal, Spending, Subtotal
from tare.conversation import Pricing, cost
from tare.histories.narrowing import project_name
from tare.histories.readers.base import safe_name

SESSIONS_LISTED = 10
_QUARTER_HOUR = 900
"""In seconds. Every zone's midnight falls on one, and finding a local day is slow."""


def spending(history: Sequence[PricedConversation], pricing: Pricing) -> Spending:
    days: defaultdict[str, CostSum] = defaultdict(CostSum)
    projects: defaultdict[str, list[CostSum]] = defaultdict(list)
    sessions: defaultdict[object, list[tuple[CostSum, PricedConversation]]] = defaultdict(list)
    for priced in history:
        conversation, spent = priced.conversation, CostSum()
        asides = [(x, pricing(x)) for x in conversation.asides if x.billed]
        for request, rates in priced.billed + asides:
            tokens, dollars = request.usage.total, cost(request.usage, rates) if rates else None
            spent.add(tokens, dollars)
            days[_day(request.time)].add(tokens, dollars)
        projects[project_name(conversation) or UNRECORDED].append(spent)
        sessions[conversation.id or id(conversation)].append((spent, priced))
    by_project = {project: CostSum.sum(parts) for project, parts in projects.items()}
    totals = [(CostSum.sum(x for x, _ in group), group) for group in sessions.values()]
    dearest = [
        (total, max(group, key=lambda x: (not x[1].conversation.subagent, x[0].rank))[1])
        for total, group in sorted(totals, key=lambda x: x[0].rank, reverse=True)[:SESSIONS_LISTED]
    ]
    return Spending(
        days=tuple(Subtotal(name=day, **_figures(days[day])) for day in sorted(days)),
        projects=tuple(
            Subtotal(name=x, **_figures(by_project[x])) for x in dearest_first(by_project)
        ),
        conversations=tuple(_session(*entry) for entry in dearest),
        dearest=_curve(dearest[0][1]) if dearest else None,
    )


def _figures(spent: CostSum) -> dict[str, Any]:
    return {"requests": spent.count, "tokens": spent.tokens, "cost_usd": spent.cost_usd}


def _session(total: CostSum, main: PricedConversation) -> SessionSubtotal:
    first = next((request.time for request, _ in main.billed if request.time), None)
    return SessionSubtotal(
        name=safe_name(main.conversation.id, UNRECORDED),
        host=main.conversation.host,
        project=project_name(main.conversation) or UNRECORDED,
        day=_day(first) if first else None,
        largest_context=max((request.usage.context for request, _ in main.billed), default=0),
        **_figures(total),
    )


def _curve(priced: PricedConversation) -> ContextCurve:
    conversation = priced.conversation
    places = {id(request): at for at, (request, _) in enumerate(priced.billed)}
    return ContextCurve(
        safe_name(conversation.id, UNRECORDED),
        tuple(request.usage.context for request, _ in priced.billed),
        tuple(
            (places[id(conversation.requests[x.at])], x.tokens)
            for x in priced.breaks
            if x.kind != "off"
        ),
    )


def _day(time: datetime | None) -> str:
    return _day_of(time.timestamp() // _QUARTER_HOUR) if time else UNRECORDED


@lru_cache(maxsize=64)
def _day_of(quarter: float) -> str:
    return date.fromtimestamp(quarter * _QUARTER_HOUR).isoformat()
