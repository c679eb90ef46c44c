"""The fixed prompt item by item, and the action on those that were never used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tare.audit.actions import switches
from tare.audit.actions.costs import LARGEST_SCALE, NAMES_SHOWN, CostSum, PricedConversation
from tare.audit.actions.remedies import CLAUDE_CODE
from tare.audit.actions.result import TOPICS, Action, FixedPromptLine, Remedy
from tare.conversation import BYTES_A_TOKEN, Conversation, Kind, Rates, Request
from tare.conversation.cost import context_cost
from tare.conversation.record import FixedItem, ItemKind
from tare.histories.transcript import RECORDING
from tare.wording import counted, listed, listed_up_to

_CALLABLE_KINDS = (ItemKind.SERVER, ItemKind.SKILL, ItemKind.AGENT)
_LISTED_AS_ITEMS = (Kind.REMINDER, Kind.MCP_LISTING, Kind.FIXED)
"""Text of these kinds in a first request is already counted among the fixed prompt's items."""


class _ItemKey(NamedTuple):
    host: str
    kind: ItemKind
    name: str
    built_in: bool


class _RequestsWithItems(NamedTuple):
    """Requests that carried the same items."""

    items: tuple[FixedItem, ...]
    scale: float
    requests: list[tuple[Request, Rates | None]]


class UnusedItems(NamedTuple):
    """What one host carried, never used, and can be told to leave out."""

    host: str
    items: frozenset[tuple[ItemKind, str]]
    steps: tuple[Remedy, ...]

    @property
    def title(self) -> str:
        """Counts them in words, such as "1 MCP server and 3 skills"."""
        return _counts(kind for kind, _ in self.items)

    def tokens(self, conversation: Conversation) -> list[int]:
        """How many tokens of them each of its requests carried."""
        carried, tokens = [], 0
        for request in conversation.requests:
            if request.fixed is not None and conversation.host == self.host:
                listed_tokens = sum(
                    x.tokens for x in request.fixed if (x.kind, x.name) in self.items
                )
                tokens = round(listed_tokens * _scale(conversation.requests[0]))
            carried.append(tokens)
        return carried


class _Inventory:
    """For each host, the items that the period's requests carried, and those that they used."""

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self.items: defaultdict[str, dict[tuple[ItemKind, str], FixedItem]] = defaultdict(dict)
        self._used: defaultdict[str, set[tuple[ItemKind, str]]] = defaultdict(set)
        for conversation in conversations:
            items, used = self.items[conversation.host], self._used[conversation.host]
            waiting = None
            for request in conversation.requests:
                if request.uses and (request.billed or not request.time):  # it may be in the period
                    used.update(request.uses)
                if request.fixed is not None:
                    waiting = request.fixed
                if waiting and request.billed:
                    for item in waiting:
                        if item.label or (item.kind, item.name) not in items:
                            items[item.kind, item.name] = item
                    waiting = None

    def was_used(self, host: str, kind: ItemKind, name: str) -> bool:
        """Whether an item was called. A plugin's skill also answers to its short name."""
        return any((kind, x) in self._used[host] for x in (name, name.rpartition(":")[2]))

    def unused(self, host: str) -> list[FixedItem]:
        return [
            item
            for key, item in sorted(self.items[host].items())
            if item.kind in _CALLABLE_KINDS
            and not self.was_used(host, *key)
            and switches.is_optional(host, item)
        ]

    def droppable(self, one_project: bool) -> Iterator[UnusedItems]:
        for host, items in sorted(self.items.items()):
            used = {name for _, name in self._used[host]}
            used.update(name for kind, name in items if self.was_used(host, kind, name))
            if found := [x for x in self.unused(host) if switches.has_switch(host, x, used)]:
                steps = switches.switch_off(host, found, one_project)
                yield UnusedItems(host, frozenset((x.kind, x.name) for x in found), steps)


def droppable(conversations: Iterable[Conversation], *, one_project: bool) -> list[UnusedItems]:
    """Finds each host's unused items that a setting can switch off.

    With `one_project`, the steps change that project's settings where the host allows it.
    """
    return list(_Inventory(conversations).droppable(one_project))


def itemise(
    history: Sequence[PricedConversation], *, one_project: bool
) -> tuple[tuple[FixedPromptLine, ...], Action | None]:
    """Prices each item of the fixed prompt, and gives the action on the unused ones."""
    inventory = _Inventory(x.conversation for x in history)
    costs: defaultdict[_ItemKey, CostSum] = defaultdict(CostSum)
    recorded = 0
    for priced in history:
        host = priced.conversation.host
        for group in _group_by_items(priced):
            _add_item_costs(group, host, costs)
            if host == RECORDING or any(
                x.kind in (*_CALLABLE_KINDS, ItemKind.TOOLS) for x in group.items
            ):
                recorded += len(group.requests)
    ranked = sorted(sorted(costs), key=lambda key: costs[key].rank, reverse=True)
    lines = tuple(
        FixedPromptLine(
            **key._asdict(),
            requests=costs[key].count,
            tokens_a_request=round(costs[key].tokens / costs[key].count),
            cost_usd=costs[key].cost_usd,
            used=inventory.was_used(key.host, key.kind, key.name)
            if key.kind in _CALLABLE_KINDS
            else None,
        )
        for key in ranked
        if key.kind is not ItemKind.OTHER
    )
    if not recorded:
        evidence = "These transcripts do not list what the fixed prompt held."
        return lines, Action(id="unused-context", title=TOPICS["unused-context"], evidence=evidence)
    never = {(host, x.kind, x.name) for host in inventory.items for x in inventory.unused(host)}
    unused = [key for key in ranked if (key.host, key.kind, key.name) in never]
    if not unused:
        return lines, None
    whole = CostSum.sum(costs[key] for key in unused)
    drops = list(inventory.droppable(one_project))
    dropped = {(x.host, *item) for x in drops for item in x.items}
    kept = [key for key in unused if (key.host, key.kind, key.name) not in dropped]
    saving = round(sum(costs[key].known_usd for key in unused if key not in kept), 8)
    evidence = f"Carried, and never used in this period: {_names(unused)}."
    if recorded < (requests := sum(len(x.billed) for x in history)):
        evidence += f" Only {recorded:,} of {requests:,} requests record this."
    return lines, Action(
        id="unused-context",
        title=f"{_counts(x.kind for x in unused)} never used",
        evidence=evidence,
        cost_usd=whole.cost_usd,
        saving_usd=None if whole.cost_usd is None else saving,
        tokens=round(whole.tokens),
        steps=(*(step for x in drops for step in x.steps), *_why_kept(kept)),
    )


def _why_kept(kept: Sequence[_ItemKey]) -> Iterator[Remedy]:
    for host in dict.fromkeys(x.host for x in kept):
        if host == CLAUDE_CODE:
            plugins = listed(sorted({switches.plugin_of(x.name) for x in kept if x.host == host}))
            text = f"The unused skills of {plugins} can go only with the plugin, which you use."
            yield Remedy(host, "they belong to plugins that you use", text)
        else:
            yield Remedy(host, "switch them off", "Switch them off where you added them.")


def _group_by_items(priced: PricedConversation) -> Iterator[_RequestsWithItems]:
    requests = priced.conversation.requests
    if not any(request.fixed for request in requests):
        return
    billed = iter(priced.billed)
    group = _RequestsWithItems((), _scale(requests[0]), [])
    for request in requests:
        if request.fixed is not None:
            if group.requests:
                yield group
            group = _RequestsWithItems(request.fixed, group.scale, [])
        if request.billed:
            group.requests.append(next(billed))
    if group.requests:
        yield group


def _scale(first: Request) -> float:
    """Gives the factor by which the provider's count of a first request corrects the estimates."""
    items = first.fixed or ()
    others = sum(x.size for x in first.added if x.source.kind not in _LISTED_AS_ITEMS)
    scale = first.usage.context / (sum(x.tokens for x in items) + others / BYTES_A_TOKEN or 1)
    whole = scale <= LARGEST_SCALE and any(x.kind is ItemKind.TOOLS for x in items)
    return scale if whole else min(scale, 1)


def _add_item_costs(
    group: _RequestsWithItems, host: str, costs: defaultdict[_ItemKey, CostSum]
) -> None:
    """Adds each item's cost, at the price of its own place in the context."""
    size = sum(x.tokens for x in group.items) * group.scale
    priced = [(request.usage, rates) for request, rates in group.requests if rates]
    read_price = sum(rates.cache_read for usage, rates in priced if usage.cache_read >= size) / 1e6
    cold = [(usage, rates) for usage, rates in priced if usage.cache_read < size]
    count, end, counted_keys = len(group.requests), 0.0, set()
    for item in group.items:
        tokens = item.tokens * group.scale
        start, end = end, end + tokens
        spent = costs[key := _ItemKey(host, item.kind, item.name, item.built_in)]
        spent.tokens += tokens * count
        spent.known_usd += tokens * read_price + sum(context_cost(*x, start, end) for x in cold)
        if key not in counted_keys:  # a server's schemas and its instructions stand apart
            counted_keys.add(key)
            spent.count += count
            spent.unpriced += count - len(priced)


def _counts(kinds: Iterable[ItemKind]) -> str:
    counts = Counter(kinds)
    return listed(counted(counts[x], x) for x in _CALLABLE_KINDS if counts[x])


def _names(unused: Sequence[_ItemKey]) -> str:
    return listed_up_to([f"the {x.kind} {x.name}" for x in unused], NAMES_SHOWN)
