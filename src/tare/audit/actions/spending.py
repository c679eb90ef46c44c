"""Where to look: the bill by day, by project and by session."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from tare.audit.actions.costs import CostSum, PricedConversation, dearest_first
from tare.audit.actions.result import UNRECORDED, ContextCurve, SessionSubtotal, Spending, Subtotal
from tare.conversation import Pricing, cost
from tare.histories.narrowing import project_name
from tare.histories.readers.base import safe_name

SESSIONS_LISTED = 10
"""A result holds only this many of the dearest sessions, so that it stays small."""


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
    totals = [(CostSum.sum(x for x, _ in group), _main(group)) for group in sessions.values()]
    dearest = sorted(totals, key=_rank, reverse=True)[:SESSIONS_LISTED]
    curves = (_curve(main) for _, main in dearest)
    return Spending(
        days=tuple(Subtotal(name=day, **_figures(days[day])) for day in sorted(days)),
        projects=tuple(
            Subtotal(name=x, **_figures(by_project[x])) for x in dearest_first(by_project)
        ),
        conversations=tuple(_session(*entry) for entry in dearest),
        dearest=next(curves, None),
    )


def _main(session: Sequence[tuple[CostSum, PricedConversation]]) -> PricedConversation:
    """The conversation that stands for a session: the dearest that is no subagent's."""
    own = [(spent, x) for spent, x in session if not x.conversation.subagent]
    _, main = max(own or session, key=_rank)
    return main


def _rank(entry: tuple[CostSum, PricedConversation]) -> tuple[float, float]:
    spent, _ = entry
    return spent.rank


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
    return time.astimezone().date().isoformat() if time else UNRECORDED
