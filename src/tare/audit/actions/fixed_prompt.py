"""The fixed prompt item by item, and the action on those that were never used."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tare.audit.actions import remedies
from tare.audit.actions.expense import Expense, PricedConversation
from tare.audit.actions.result import TOPICS, Action, FixedLine
from tare.conversation import Kind, Rates, Request
from tare.conversation.attribution import USUAL_BYTES
from tare.conversation.cost import context_cost
from tare.conversation.record import FixedItem, ItemKind
from tare.histories.transcript import RECORDING
from tare.wording import counted, listed

_CALLED = (ItemKind.SERVER, ItemKind.SKILL, ItemKind.AGENT)
_LARGEST_SCALE = 1.8
"""No tokenizer is denser, so more than this is context that the transcript does not hold."""
_LISTED_AS_ITEMS = (Kind.REMINDER, Kind.MCP_LISTING, Kind.FIXED)
_NAMES_SHOWN = 10


class _Key(NamedTuple):
    host: str
    kind: ItemKind
    name: str
    built_in: bool


class _Carriage(NamedTuple):
    """Requests that carried the same items."""

    items: tuple[FixedItem, ...]
    scale: float
    requests: list[tuple[Request, Rates | None]]


def itemise(
    history: Sequence[PricedConversation], *, one_project: bool
) -> tuple[tuple[FixedLine, ...], Action | None]:
    expenses: defaultdict[_Key, Expense] = defaultdict(Expense)
    used: set[tuple[str, ItemKind, str]] = set()
    labels: dict[str, str] = {}
    recorded = 0
    for priced in history:
        host = priced.conversation.host
        for request in priced.conversation.requests:
            if request.uses and (request.billed or not request.time):  # it may be in the period
                used.update((host, *use) for use in request.uses)
        for stretch in _stretches(priced):
            _charge(stretch, host, expenses)
            labels.update((x.name, x.label) for x in stretch.items if x.label)
            if host == RECORDING or any(
                x.kind in (*_CALLED, ItemKind.TOOLS) for x in stretch.items
            ):
                recorded += len(stretch.requests)
    ranked = sorted(sorted(expenses), key=lambda key: expenses[key].weight, reverse=True)
    lines = tuple(
        FixedLine(
            **key._asdict(),
            requests=expenses[key].count,
            tokens_a_request=round(expenses[key].tokens / expenses[key].count),
            cost_usd=expenses[key].cost_usd,
            used=_was_used(key, used) if key.kind in _CALLED else None,
        )
        for key in ranked
        if key.kind is not ItemKind.OTHER
    )
    if not recorded:
        evidence = "These transcripts do not list what the fixed prompt held."
        return lines, Action(id="unused-context", title=TOPICS["unused-context"], evidence=evidence)
    unused = [x for x in lines if x.used is False and not x.built_in]
    if not unused:
        return lines, None
    whole = Expense.sum(expenses[_Key(x.host, x.kind, x.name, x.built_in)] for x in unused)
    names = [*(name for _, _, name in used), *(x.name for x in lines if x.used)]
    plugins = set(map(remedies.plugin_of, names)) - {""}
    removable = [x for x in unused if not remedies.is_tied(x, plugins)]
    saving = round(sum(x.cost_usd or 0 for x in removable), 8)
    requests = sum(len(x.billed) for x in history)
    partly = f" Only {recorded:,} of {requests:,} requests record this." * (recorded < requests)
    return lines, Action(
        id="unused-context",
        title=_title(unused),
        evidence=f"Carried, and never used in this period: {_names(unused)}.{partly}",
        cost_usd=whole.cost_usd,
        saving_usd=None if whole.cost_usd is None else saving,
        tokens=round(whole.tokens),
        steps=tuple(remedies.switch_off(unused, removable, labels, one_project)),
    )


def _was_used(key: _Key, used: set[tuple[str, ItemKind, str]]) -> bool:
    """A plugin's skill also answers to its name without the plugin's."""
    return any((key.host, key.kind, x) in used for x in (key.name, key.name.rpartition(":")[2]))


def _stretches(priced: PricedConversation) -> Iterator[_Carriage]:
    requests = priced.conversation.requests
    if not any(request.fixed for request in requests):
        return
    billed = iter(priced.billed)
    stretch = _Carriage((), _scale(requests[0]), [])
    for request in requests:
        if request.fixed is not None:
            if stretch.requests:
                yield stretch
            stretch = _Carriage(request.fixed, stretch.scale, [])
        if request.billed:
            stretch.requests.append(next(billed))
    if stretch.requests:
        yield stretch


def _scale(first: Request) -> float:
    """The provider's count of the first request corrects the estimates, if all is recorded."""
    items = first.fixed or ()
    others = sum(x.size for x in first.added if x.source.kind not in _LISTED_AS_ITEMS)
    scale = first.usage.context / (sum(x.tokens for x in items) + others / USUAL_BYTES or 1)
    whole = scale <= _LARGEST_SCALE and any(x.kind is ItemKind.TOOLS for x in items)
    return scale if whole else min(scale, 1)


def _charge(stretch: _Carriage, host: str, expenses: defaultdict[_Key, Expense]) -> None:
    """Each item is paid for at its own place in the context."""
    size = sum(x.tokens for x in stretch.items) * stretch.scale
    priced = [(request.usage, rates) for request, rates in stretch.requests if rates]
    read_price = sum(rates.cache_read for usage, rates in priced if usage.cache_read >= size) / 1e6
    cold = [(usage, rates) for usage, rates in priced if usage.cache_read < size]
    count, end, counted_keys = len(stretch.requests), 0.0, set()
    for item in stretch.items:
        tokens = item.tokens * stretch.scale
        start, end = end, end + tokens
        expense = expenses[key := _Key(host, item.kind, item.name, item.built_in)]
        expense.tokens += tokens * count
        expense.known += tokens * read_price + sum(context_cost(*x, start, end) for x in cold)
        if key not in counted_keys:  # a server's schemas and its instructions stand apart
            counted_keys.add(key)
            expense.count += count
            expense.unpriced += count - len(priced)


def _title(unused: Sequence[FixedLine]) -> str:
    kinds = Counter(x.kind for x in unused)
    return f"{listed(counted(kinds[x], x) for x in _CALLED if kinds[x])} never used"


def _names(unused: Sequence[FixedLine]) -> str:
    names = [f"the {x.kind} {x.name}" for x in unused[:_NAMES_SHOWN]]
    more = len(unused) - len(names)
    return listed([*names, f"{more:,} more"] if more else names)
