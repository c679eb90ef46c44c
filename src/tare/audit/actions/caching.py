"""The actions on the prompt cache: it expired, it was lost, or it was never on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from tare.audit.actions import causes, remedies
from tare.audit.actions.costs import (
    CostSum,
    PaidBreak,
    PricedConversation,
    dearest_first,
    paid_again,
)
from tare.audit.actions.model_switches import cheaper_switches
from tare.audit.actions.result import TOPICS, Action, ActionId
from tare.conversation import Pricing, Rates, Request
from tare.conversation.cache import HOUR, MINUTE, rules_of
from tare.wording import counted, dollars

_MINOR_CAUSE = 0.1
"""A cause of less than this share of the lost tokens gets no step."""


def actions(history: Sequence[PricedConversation], pricing: Pricing) -> Iterator[Action]:
    misses: defaultdict[str, list[PaidBreak]] = defaultdict(list)
    for conversation, _, breaks in history:
        for found in breaks:
            request = conversation.requests[found.at]
            rates = pricing(request)
            paid = paid_again(request, found, rates) if rates else None
            misses[found.kind].append(PaidBreak(conversation, request, found, paid))
    untimed = ""
    if count := len(misses["untimed"]):
        untimed = (
            f"Left out: {counted(count, 'cache break')} where the times, or the cache's lifetime, "
            "do not show whether it had expired."
        )
    found_actions: dict[ActionId, Action | None] = {
        "cache-expired": _expired(misses["expired"], history, pricing),
        "cache-lost": _lost(misses["lost"], history, pricing),
    }
    for name, action in found_actions.items():
        if action:
            yield replace(action, evidence=f"{action.evidence} {untimed}".strip())
        elif untimed:
            yield Action(id=name, title=TOPICS[name], evidence=untimed)
    if misses["off"]:
        yield _off(misses["off"], history)


def _by_host(misses: Sequence[PaidBreak]) -> tuple[CostSum, Iterator[str]]:
    hosts: defaultdict[str, CostSum] = defaultdict(CostSum)
    for miss in misses:
        hosts[miss.conversation.host].add(miss.found.tokens, miss.dollars)
    return CostSum.sum(hosts.values()), dearest_first(hosts)


def _expired(
    misses: Sequence[PaidBreak], history: Sequence[PricedConversation], pricing: Pricing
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
    host: str, misses: Sequence[PaidBreak], history: Sequence[PricedConversation], pricing: Pricing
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


def _lost(
    misses: Sequence[PaidBreak], history: Sequence[PricedConversation], pricing: Pricing
) -> Action | None:
    cheaper = cheaper_switches(misses, pricing)
    left_out = set(map(id, cheaper.misses))
    switches = ""
    if left_out:
        [cause] = causes.causes(cheaper.misses, history)
        switches = (
            f" Left out: {counted(cause.count, 'change')} of model that lost the cache, but cost "
            f"{dollars(cheaper.saved_usd)} less than keeping the dearer model. "
            f"{causes.command_in_words(cause)}"
        ).rstrip()
    if not (misses := [x for x in misses if id(x) not in left_out]):
        title = "Cache lost only to changes of model that paid"
        spared = Action(id="cache-lost", title=title, evidence=switches[1:], cost_usd=0, tokens=0)
        return spared if left_out else None
    whole, hosts = _by_host(misses)
    found = causes.causes(misses, history)
    steps = []
    for host in hosts:
        own = causes.causes([x for x in misses if x.conversation.host == host], history)
        least = _MINOR_CAUSE * sum(x.tokens for x in own)
        steps.append(remedies.steady_prefix(host, [x for x in own if x.tokens >= least]))
    return Action(
        id="cache-lost",
        title=f"Cache lost {counted(whole.count, 'time')}",
        evidence=(
            f"With no pause and no compaction, {whole.tokens:,} cached tokens were paid for again. "
            f"{causes.in_words(found, misses)}{switches}"
        ),
        cost_usd=whole.cost_usd,
        tokens=round(whole.tokens),
        steps=tuple(steps),
        causes=found,
    )


def _off(misses: Sequence[PaidBreak], history: Sequence[PricedConversation]) -> Action:
    whole, hosts = _by_host(misses)
    uncached = {id(miss.conversation) for miss in misses}
    needs_marks = all(_offers_an_hour(miss.request) for miss in misses)
    saving = None
    if needs_marks and not whole.unpriced:
        saving = whole.known_usd - sum(_write_premium(x) for x in history if id(x[0]) in uncached)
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
