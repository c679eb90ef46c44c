"""An arm's conversation through a real proxy: what the model would then have read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count

import msgspec

from tare import gateway
from tare.conversation import Usage
from tare.counting import Tokenizer
from tare.gateway import Json, Reply
from tare.hosts import StandingCost
from tare.savers import Driver
from tare.savers.proxies import ProxyConnection, open_proxy_connection
from tare.savers.proxy_conversation import FIXED, ProxyConversation, result_block, text_block
from tare.tokens.facts import Fact, describe, missing, without_echo
from tare.tokens.misses import Judgement
from tare.tokens.outcomes import Arm, ScenarioOutcome
from tare.tokens.result import ScenarioCall
from tare.tokens.scenarios import Scenario

_MODEL = "claude-sonnet-4-5"
"""The model that the proxy is told of. The bill is priced on a model of its own."""
_OWN_REQUEST = "(a request of the proxy's own)"


def send_through_proxy(
    proxy: Driver, arm: Arm, baseline: Arm, scenarios: Iterable[Scenario], tokenizer: Tokenizer
) -> Arm:
    """Gives the arm as the model would have read it behind the proxy. Raises `SaverFault`."""
    outcomes = dict(arm.outcomes)
    with open_proxy_connection(proxy) as line:
        sender = _ScenarioSender(line, arm, tokenizer)
        for scenario in scenarios:
            direct = arm.outcomes[scenario.id]
            outcome = outcomes[scenario.id] = sender.send(scenario, direct)
            if outcome.replies[: len(direct.replies)] != direct.replies:
                outcome.saver = direct.saver or proxy.name
            if judgement := _loss(scenario, direct.replies, outcome.replies):
                outcome.retry_as(baseline.outcomes[scenario.id])
                if not direct.judgement.miss:
                    offered = any(map(proxy.offers_more, outcome.replies))
                    outcome.judgement = replace(judgement, misleading=not offered)
                    outcome.saver = proxy.name
    loaded = arm.loaded
    if sender.standing:
        loaded += (StandingCost("tools", proxy.name, proxy.name, sender.standing),)
    return replace(arm, loaded=loaded, outcomes=outcomes)


def _loss(scenario: Scenario, before: Sequence[str], after: Sequence[str]) -> Judgement | None:
    def unshown(replies: Sequence[str]) -> tuple[Fact, ...]:
        facts = scenario.facts
        for reply in replies:
            facts = missing(facts, [without_echo(reply, scenario.run) if scenario.run else reply])
        return facts

    never_shown = unshown(before)
    if lost := tuple(fact for fact in unshown(after) if fact not in never_shown):
        return Judgement("facts", f"lacked {describe(lost)}", lost)
    if any(x.strip() and not y.strip() for x, y in zip(before, after, strict=False)):
        return Judgement("empty", "printed nothing")
    return None


class _ScenarioSender:
    """Sends each scenario's calls as a host would, and notes on them what the proxy changed.

    A proxy is credited with what it cuts from a result before the model reads it, and charged for
    all that it adds. Cutting older messages earns nothing, since no scenario could check that.
    """

    def __init__(self, line: ProxyConnection, arm: Arm, tokenizer: Tokenizer) -> None:
        self._count = cache(tokenizer.count)
        tools = sorted({call.tool for x in arm.outcomes.values() for call in x.calls})
        host_tokens = arm.host_prompt_tokens + sum(x.input_tokens for x in arm.loaded)
        self._conversation = ProxyConversation(line, "scenarios", tools, self._count, host_tokens)
        self._call_ids = (f"toolu_{number}" for number in count())
        self.standing = self._added = 0
        """The most that it has added to the tools and the system prompt, and to the messages."""
        self._charged = self._lost = 0
        self._own_calls: list[ScenarioCall] = []

    def send(self, scenario: Scenario, direct: ScenarioOutcome) -> ScenarioOutcome:
        uses = [gateway.Call(x.tool, x.arguments, next(self._call_ids)) for x in direct.calls]
        first, *replies = (*(Reply(calls=(use,)) for use in uses), Reply("Done."))
        self._exchange(text_block(scenario.ask), first, scenario.ask)
        outcome = replace(direct, calls=[], replies=[])
        for call, use, text, reply in zip(direct.calls, uses, direct.replies, replies, strict=True):
            seen = self._exchange(result_block(use.id, text), reply).get(use.id, "")
            cut = max(0, self._count(text) - self._count(seen))
            outcome.replies.append(seen)
            outcome.calls.append(
                msgspec.structs.replace(
                    call,
                    seen_tokens=max(0, call.seen_tokens - cut) + self._added - self._charged,
                    raw_tokens=max(0, call.raw_tokens - cut),
                    rewrote_tokens=call.rewrote_tokens + self._lost,
                )
            )
            self._charged, self._lost = self._added, 0
        outcome.calls += self._own_calls
        outcome.replies += [""] * len(self._own_calls)
        self._own_calls = []
        return outcome

    def _exchange(self, block: Json, reply: Reply, task: str = "") -> dict[str, str]:
        """Gives the results as the model read them."""
        request = self._conversation.send(_MODEL, [block], reply, task)
        added = sum(max(0, tokens) for part, tokens in request.growth.items() if part != FIXED)
        self.standing = max(self.standing, request.growth[FIXED])
        self._added = max(self._added, added)
        self._lost += request.lost_tokens
        self._own_calls += [_own_call(usage) for _, usage in request.own_requests]
        return request.results


def _own_call(usage: Usage) -> ScenarioCall:
    """Records a request that the proxy made by itself as one more turn."""
    return ScenarioCall(
        tool=_OWN_REQUEST,
        arguments={},
        step="follow-up",
        exit_code=0,
        raw_tokens=0,
        seen_tokens=0,
        rewrote_tokens=usage.context - usage.cache_read,
    )
