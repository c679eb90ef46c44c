"""The actions on the prompt cache: it expired, it was lost, or it was never on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from tare.audit.actions import causes, remedies
from tare.audit.actions.costs import (
    CostSum,
    PricedBreak,
    PricedConversation,
    break_cost,
    dearest_first,
)
from tare.audit.actions.model_switches import cheaper_switches
from tare.audit.actions.result import TOPICS, Action, ActionId, sizes_of
from tare.conversation import Conversation, Pricing
from tare.conversation.cache import HOUR, MINUTE, rules_of
from tare.conversation.simulator import bill
from tare.conversation.steps import steps_of
from tare.histories.transcript import RECORDING
from tare.wording import counted, dollars

_MINOR_CAUSE = 0.1
"""A cause of less than this share of the loss gets no step."""


def actions(history: Sequence[PricedConversation], pricing: Pricing) -> Iterator[Action]:
    misses: defaultdict[str, list[PricedBreak]] = defaultdict(list)
    for conversation, _, breaks in history:
        for found in breaks:
            request = conversation.requests[found.at]
            rates = pricing(request)
            paid = break_cost(request, found, rates) if rates else None
            misses[found.kind].append(PricedBreak(conversation, request, found, paid))
    untimed = ""
    if count := len(misses["untimed"]):
        untimed = (
            f"Left out: {counted(count, 'cache break')} where the times, or the cache's lifetime, "
            "do not show whether it had expired."
        )
    found_actions: dict[ActionId, Action | None] = {
        "cache-expired": _expired(misses["expired"], history),
        "cache-lost": _lost(misses["lost"], history, pricing),
    }
    for name, action in found_actions.items():
        if action:
            yield replace(action, evidence=f"{action.evidence} {untimed}".strip())
        elif untimed:
            yield Action(id=name, title=TOPICS[name], evidence=untimed)
    if misses["off"]:
        yield _off(misses["off"], pricing)


def _by_host(misses: Sequence[PricedBreak]) -> tuple[CostSum, Iterator[str]]:
    hosts: defaultdict[str, CostSum] = defaultdict(CostSum)
    for miss in misses:
        hosts[miss.conversation.host].add(miss.found.tokens, miss.dollars)
    return CostSum.sum(hosts.values()), dearest_first(hosts)


def _expired(misses: Sequence[PricedBreak], history: Sequence[PricedConversation]) -> Action | None:
    if not misses:
        return None
    whole, hosts = _by_host(misses)
    pauses = [miss.found.pause or 0 for miss in misses]
    minutes = round(median(pauses) / MINUTE)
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
        tokens=round(whole.tokens),
        steps=tuple(map(remedies.start_afresh, hosts)),
    )


def _hour_already(history: Sequence[PricedConversation]) -> str:
    usages = [request.usage for priced in history for request, _ in priced.billed]
    if not (hour := sum(x.cache_write_1h for x in usages)):
        return ""
    share = hour / sum(x.cache_write for x in usages)
    return f" Of all that was cached, {share:.0%} had the one-hour cache already."


def _lost(
    misses: Sequence[PricedBreak], history: Sequence[PricedConversation], pricing: Pricing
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
        spared = Action(
            id="cache-lost", title=title, evidence=switches.lstrip(), cost_usd=0, tokens=0
        )
        return spared if left_out else None
    whole, hosts = _by_host(misses)
    found = causes.causes(misses, history)
    steps = []
    for host in hosts:
        own = causes.causes([x for x in misses if x.conversation.host == host], history)
        sizes = sizes_of(own)
        main = [x for x, size in zip(own, sizes, strict=True) if size >= _MINOR_CAUSE * sum(sizes)]
        steps.append(remedies.steady_prefix(host, main))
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


def _off(misses: Sequence[PricedBreak], pricing: Pricing) -> Action:
    whole, hosts = _by_host(misses)
    uncached = {id(miss.conversation): miss.conversation for miss in misses}
    saving = None
    # An agent marks its requests in one way. Where an app should is found from their text.
    marks_would_do = all(
        rules_of(x.request.model).needs_marks and x.conversation.host != RECORDING for x in misses
    )
    if marks_would_do and not whole.unpriced:
        saving = sum(_saved_by_caching(x, pricing) for x in uncached.values())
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
        steps=tuple(remedies.switch_cache_on(host, saving) for host in hosts),
    )


def _saved_by_caching(conversation: Conversation, pricing: Pricing) -> float:
    steps = steps_of(conversation)
    cached = [replace(x, lifetime=0, reports_writes=True, observed=None) for x in steps]
    return bill(steps, pricing) - bill(cached, pricing)
