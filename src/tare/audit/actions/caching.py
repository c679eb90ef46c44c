"""The actions on the prompt cache: it expired, it was lost, or it was never on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from tare.audit.actions import remedies
from tare.audit.actions.expense import Expense, PricedConversation, dearest_first
from tare.audit.actions.result import TOPICS, Action, ActionId
from tare.conversation import Conversation, Kind, Pricing, Rates, Request, Usage, cost
from tare.conversation.breaks import CacheBreak
from tare.conversation.cache import HOUR, MINUTE, rules_of
from tare.conversation.cost import context_cost
from tare.wording import counted, listed

_MINOR_CAUSE = 0.1
"""A cause of less than this share of the lost tokens gets no step."""


class _PaidBreak(NamedTuple):
    conversation: Conversation
    request: Request
    found: CacheBreak
    dollars: float | None
    """Beyond the price of reading the same tokens."""


def actions(history: Sequence[PricedConversation], pricing: Pricing) -> Iterator[Action]:
    misses: defaultdict[str, list[_PaidBreak]] = defaultdict(list)
    for conversation, _, breaks in history:
        for found in breaks:
            request = conversation.requests[found.at]
            dollars = _paid_again(request, found, pricing(request))
            misses[found.kind].append(_PaidBreak(conversation, request, found, dollars))
    untimed = ""
    if count := len(misses["untimed"]):
        untimed = (
            f"Left out: {counted(count, 'cache break')} where the times, or the cache's lifetime, "
            "do not show whether it had expired."
        )
    found_actions: dict[ActionId, Action | None] = {
        "cache-expired": _expired(misses["expired"], history, pricing),
        "cache-lost": _lost(misses["lost"]),
    }
    for name, action in found_actions.items():
        if action:
            yield replace(action, evidence=f"{action.evidence} {untimed}".strip())
        elif untimed:
            yield Action(id=name, title=TOPICS[name], evidence=untimed)
    if misses["off"]:
        yield _off(misses["off"], history)


def _paid_again(request: Request, found: CacheBreak, rates: Rates | None) -> float | None:
    if rates is None:
        return None
    start = request.usage.cache_read
    paid = context_cost(request.usage, rates, start, start + found.tokens)
    return paid - cost(Usage(cache_read=found.tokens), rates)


def _by_host(misses: Sequence[_PaidBreak]) -> tuple[Expense, Iterator[str]]:
    hosts: defaultdict[str, Expense] = defaultdict(Expense)
    for miss in misses:
        hosts[miss.conversation.host].add(miss.found.tokens, miss.dollars)
    return Expense.sum(hosts.values()), dearest_first(hosts)


def _expired(
    misses: Sequence[_PaidBreak], history: Sequence[PricedConversation], pricing: Pricing
) -> Action | None:
    if not misses:
        return None
    whole, hosts = _by_host(misses)
    pauses = [miss.found.pause or 0 for miss in misses]
    minutes = round(median(pauses) / MINUTE)
    savings = {host: _hour_savings(host, misses, history, pricing) for host in hosts}
    known = [x for by_role in savings.values() for x in by_role.values() if x is not None]
    # Each setting is advised only where it pays, so a loss counts only if none does.
    saving = sum(x for x in known if x > 0) or sum(known)
    return Action(
        id="cache-expired",
        title=f"Cache expired in {counted(whole.count, 'pause')}",
        evidence=(
            f"After a pause longer than the cache lives, {whole.tokens:,} cached tokens were paid "
            f"for again. The median pause was {counted(minutes, 'minute')}, "
            f"and {sum(x > HOUR for x in pauses):,} of {whole.count:,} were over an hour."
            f"{_hour_already(history)}"
        ),
        cost_usd=whole.cost_usd,
        saving_usd=round(saving, 8) if known else None,
        tokens=round(whole.tokens),
        steps=tuple(remedies.longer_cache(host, by_role) for host, by_role in savings.items()),
    )


def _hour_already(history: Sequence[PricedConversation]) -> str:
    usages = [request.usage for priced in history for request, _ in priced.billed]
    if not (hour := sum(x.cache_write_1h for x in usages)):
        return ""
    share = hour / sum(x.cache_write for x in usages)
    return f" Of all that was cached, {share:.0%} had the one-hour cache already."


def _hour_savings(
    host: str, misses: Sequence[_PaidBreak], history: Sequence[PricedConversation], pricing: Pricing
) -> dict[bool, float | None]:
    """What the one-hour cache would have saved where it is offered, by whether in subagents."""
    ours = [x for x in misses if x.conversation.host == host and _offers_an_hour(x.request)]
    roles = {miss.conversation.subagent for miss in ours}
    savings = dict.fromkeys(roles, 0.0)
    unpriced = set()
    for conversation, billed, _ in history:
        if conversation.host == host and (role := conversation.subagent) in roles:
            for request, rates in billed:
                short = request.usage.cache_write - request.usage.cache_write_1h
                # With no price of its own, an hour's write is given that of a short one.
                if rates and rates.cache_write_1h != rates.cache_write:
                    savings[role] -= short * (rates.cache_write_1h - rates.cache_write) / 1e6
                elif short:
                    unpriced.add(role)
    for conversation, request, found, _ in ours:
        if (found.pause or 0) <= HOUR and not found.change and (rates := pricing(request)):
            spared = min(found.tokens, request.usage.cache_write)
            savings[conversation.subagent] += spared * _hour_over_read(rates)
    return {role: None if role in unpriced else savings[role] for role in sorted(roles)}


def _offers_an_hour(request: Request) -> bool:
    return rules_of(request.model).needs_marks


def _hour_over_read(rates: Rates) -> float:
    return (rates.cache_write_1h - rates.cache_read) / 1e6


def _lost(misses: Sequence[_PaidBreak]) -> Action | None:
    if not misses:
        return None
    whole, hosts = _by_host(misses)
    causes = Counter(miss.found.change for miss in misses)
    named = [f"{change} ({count:,})" for change, count in causes.most_common() if change]
    evidence = (
        f"With no pause and no compaction, {whole.tokens:,} cached tokens were paid for again."
    )
    if named:
        evidence += f" What changed just before: {listed(named)}."
    if unexplained := [miss.request for miss in misses if not miss.found.change]:
        prompted = sum(any(x.source.kind is Kind.PROMPT for x in y.added) for y in unexplained)
        evidence += (
            f" The cause is not recorded for {len(unexplained):,}, "
            f"of which {prompted:,} came with a new prompt."
        )
    steps = []
    for host in hosts:
        tokens = Counter[str]()
        for miss in misses:
            if miss.conversation.host == host:
                tokens[miss.found.change or ""] += miss.found.tokens
        main = [cause for cause, x in tokens.most_common() if x >= _MINOR_CAUSE * tokens.total()]
        steps.append(remedies.steady_prefix(host, main))
    return Action(
        id="cache-lost",
        title=f"Cache lost {counted(whole.count, 'time')}",
        evidence=evidence,
        cost_usd=whole.cost_usd,
        tokens=round(whole.tokens),
        steps=tuple(steps),
    )


def _off(misses: Sequence[_PaidBreak], history: Sequence[PricedConversation]) -> Action:
    whole, hosts = _by_host(misses)
    uncached = {id(miss.conversation) for miss in misses}
    needs_marks = all(_offers_an_hour(miss.request) for miss in misses)
    saving = None
    if needs_marks and not whole.unpriced:
        saving = whole.known - sum(_write_premium(x) for x in history if id(x[0]) in uncached)
    return Action(
        id="cache-off",
        title="Caching is off",
        evidence=(
            f"In {counted(len(uncached), 'conversation')} nothing was read from the cache or "
            f"written to it, and {whole.tokens:,} tokens were sent again at the full price."
        ),
        cost_usd=whole.cost_usd,
        saving_usd=saving and round(saving, 8),
        tokens=round(whole.tokens),
        steps=tuple(remedies.switch_cache_on(host, needs_marks, saving) for host in hosts),
    )


def _write_premium(priced: PricedConversation) -> float:
    """What it would cost to write to the cache all that could not be read from it."""
    read = {id(priced.conversation.requests[x.at]): x.tokens for x in priced.breaks}
    return sum(
        (request.usage.context - read.get(id(request), 0)) * (rates.cache_write - rates.input) / 1e6
        for request, rates in priced.billed
        if rates and request.usage.context >= rules_of(request.model).smallest
    )
