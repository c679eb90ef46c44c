"""An arm's scenarios as one conversation, and what that costs with and without the cache."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tare.conversation import Conversation, Pricing, Request, Usage, total_cost
from tare.conversation.changes import limit_reads
from tare.conversation.simulator import scripted_steps, simulated_requests
from tare.tokens.findings.saving import percent
from tare.tokens.result import TokensResult


class ArmBill(msgspec.Struct, frozen=True):
    """What one arm would cost as a conversation. `input_tokens` excludes both caches."""

    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    turns: int
    usd: float


class BillDifference(msgspec.Struct, frozen=True):
    """The two arms' bills, and what the stack saves."""

    baseline: ArmBill
    stack: ArmBill
    saved_usd: float
    saved_percent: float
    turns_to_erase: int | None
    """Extra turns, at the stack's average cost, that would use up the gain; None if none."""


class Bill(msgspec.Struct, frozen=True):
    """What the scenarios would cost on one model, with the prompt cache and without it."""

    model: str
    cached: BillDifference
    uncached: BillDifference


class Turn(NamedTuple):
    """One request of the conversation, in tokens."""

    new: int
    """What the model reads for the first time."""
    written: int
    lost: int
    """What a proxy changed of the text that was already cached."""


def turns(arm: TokensResult) -> Iterator[Turn]:
    """There is a turn for each look-up, each call and each answer. An answer's words are free."""
    ids = {scenario.id for scenario in arm.scenarios}
    lookups = defaultdict(list)
    for item in arm.standing.items:
        if item.turns and item.scenario in ids:
            lookups[item.scenario].append((item.output_tokens, item.input_tokens, 0))
    later = sum(reply for steps in lookups.values() for _, reply, _ in steps)
    lost = 0
    unread = arm.host_prompt_tokens + arm.standing.input_tokens - later
    for scenario in arm.scenarios:
        calls = [(x.call_tokens, x.seen_tokens, x.rewrote_tokens) for x in scenario.calls]
        unread += scenario.ask_tokens
        for written, reply, rewrote in (*lookups[scenario.id], *calls, (0, 0, 0)):
            yield Turn(unread, written, lost)
            unread, lost = reply, rewrote


def conversation(arm: TokensResult, model: str) -> Conversation:
    try:
        day = datetime.fromisoformat(arm.created).astimezone()
    except ValueError:
        day = None
    planned = list(turns(arm))
    steps = scripted_steps(Request(model, Usage(), day), [(x.new, x.written) for x in planned])
    most = {at: steps[at].kept - x.lost for at, x in enumerate(planned) if x.lost}
    return Conversation(arm.host, list(simulated_requests(limit_reads(steps, most))))


def price_arm(sent: Conversation, pricing: Pricing, *, cached: bool = True) -> ArmBill | None:
    """Prices an arm's conversation, or gives None if the model has no price."""
    requests = [
        x if cached else replace(x, usage=Usage(x.usage.context, output=x.usage.output))
        for x in sent.requests
    ]
    if not requests or (usd := total_cost(requests, pricing)) is None:
        return None
    used = Usage.sum(request.usage for request in requests)
    counts = used.input, used.cache_write, used.cache_read, used.output
    return ArmBill(*counts, len(requests), round(usd, 9))


def estimate(baseline: Conversation, stack: Conversation, pricing: Pricing) -> Bill | None:
    differences = []
    for cached in (True, False):
        before, after = (price_arm(sent, pricing, cached=cached) for sent in (baseline, stack))
        if not (before and after):
            return None
        gain = round(before.usd - after.usd, 9)
        erasable = gain > 0 and after.usd > 0
        extra = math.ceil(round(gain * after.turns / after.usd, 6)) if erasable else None
        differences.append(BillDifference(before, after, gain, percent(gain, before.usd), extra))
    return Bill(stack.requests[0].model, *differences)
