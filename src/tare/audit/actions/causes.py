"""Why the cache was lost: each cause with its cost, and the command that came before it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tare.audit.actions.costs import CostSum, PricedBreak, PricedConversation, dearest_first
from tare.audit.actions.result import UNRECORDED, LostCacheCause
from tare.conversation import Conversation, Kind
from tare.conversation.record import BreakCause
from tare.wording import dollars, listed

_LOADS_TOOLS = "ToolSearch"
"""Claude Code's tool that adds a deferred tool to the request."""


def cause_of(miss: PricedBreak) -> str:
    """Names a break's cause. The provider saw both requests, so its word comes first."""
    return str(miss.request.miss_reason or miss.found.change or UNRECORDED)


def causes(
    misses: Sequence[PricedBreak], history: Sequence[PricedConversation]
) -> tuple[LostCacheCause, ...]:
    """Groups the breaks by cause, the dearest first."""
    groups: defaultdict[str, list[PricedBreak]] = defaultdict(list)
    costs: defaultdict[str, CostSum] = defaultdict(CostSum)
    for miss in misses:
        groups[cause_of(miss)].append(miss)
        costs[cause_of(miss)].add(miss.found.tokens, miss.dollars)
    runs = Counter(x.invoked for priced in history for x, _ in priced.billed if x.invoked)
    found = []
    for name in dearest_first(costs):
        group = groups[name]
        [(command, count)] = Counter(map(_command_before, group)).most_common(1)
        before_most = 2 * count > len(group)
        by_chance = count == 1 and runs[command] > 2  # it ran often, and came before just one
        if not command or not before_most or by_chance:
            command, count = "", 0
        found.append(
            LostCacheCause(
                name=name,
                count=len(group),
                tokens=round(costs[name].tokens),
                cost_usd=costs[name].cost_usd,
                from_provider=sum(x.request.miss_reason is not None for x in group),
                after=command or None,
                after_count=count,
                after_runs=runs[command] or None,
            )
        )
    return tuple(found)


def _command_before(miss: PricedBreak) -> str:
    request, cause = miss.request, cause_of(miss)
    if cause == BreakCause.TOOLS and any(x.source.tool == _LOADS_TOOLS for x in request.added):
        return _LOADS_TOOLS
    if cause in (BreakCause.MODEL, BreakCause.EFFORT) and not request.invoked:
        return _command_that_ended(miss.conversation, miss.found.at)
    return request.invoked


def _command_that_ended(conversation: Conversation, at: int) -> str:
    """Finds a command that set its own model or effort, and whose end lost the cache again."""
    requests = conversation.requests
    for earlier in range(at - 1, 0, -1):
        request = requests[earlier]
        if request.model != requests[earlier - 1].model or request.change is BreakCause.EFFORT:
            return request.invoked if requests[earlier - 1].model == requests[at].model else ""
        if any(x.source.kind is Kind.PROMPT for x in request.added):
            break
    return ""


def in_words(found: Sequence[LostCacheCause], misses: Sequence[PricedBreak]) -> str:
    named = [x for x in found if x.name != UNRECORDED]
    sentences = []
    if named:
        each = (
            f"{x.name} ({x.count:,})"
            + ("" if x.cost_usd is None else f" for {dollars(x.cost_usd)}")
            for x in named
        )
        sentences.append(f"What changed just before: {listed(each)}.")
    if told := sum(x.from_provider for x in found):
        sentences.append(f"The provider itself gave the reason for {told:,} of these.")
    if unexplained := [x.request for x in misses if cause_of(x) == UNRECORDED]:
        prompted = sum(any(x.source.kind is Kind.PROMPT for x in y.added) for y in unexplained)
        sentences.append(
            f"The cause is not recorded for {len(unexplained):,}, "
            f"of which {prompted:,} came with a new prompt."
        )
    return " ".join([*sentences, *filter(None, map(command_in_words, found))])


def command_in_words(cause: LostCacheCause) -> str:
    if not cause.after:
        return ""
    why = "no recorded cause" if cause.name == UNRECORDED else cause.name
    doubt = "" if cause.likely_command else f", but it ran {cause.after_runs:,} times in all"
    most = f"{cause.after_count:,} of the {cause.count:,}"
    return f"{cause.after} came before {most} with {why}{doubt}."
