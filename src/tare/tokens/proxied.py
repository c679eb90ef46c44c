"""An arm's conversation through a real proxy: what the model would then have read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import msgspec

from tare import gateway
from tare.counting import Tokenizer
from tare.gateway import Json, Piece, Reply
from tare.hosts import StandingCost
from tare.savers import Driver
from tare.savers.proxies import ProxyLine, open_line
from tare.savers.proxy_requests import prompt_of, reply_blocks, request_body, text_block
from tare.tokens.facts import Fact, describe, missing, without_echo
from tare.tokens.misses import Judgement
from tare.tokens.outcomes import Arm, Outcome
from tare.tokens.result import ScenarioCall
from tare.tokens.scenarios import Scenario

_MODEL = "claude-sonnet-4-5"
"""Only a name for the proxy to see. The bill has its own."""
_OWN_REQUEST = "(a request of the proxy's own)"


def through(
    proxy: Driver, arm: Arm, baseline: Arm, scenarios: Iterable[Scenario], tokenizer: Tokenizer
) -> Arm:
    """Raises `SaverFault`."""
    outcomes = dict(arm.outcomes)
    with open_line(proxy) as line:
        relay = _Sender(line, arm, tokenizer)
        for scenario in scenarios:
            direct = arm.outcomes[scenario.id]
            outcome = outcomes[scenario.id] = relay.send(scenario, direct)
            if outcome.replies[: len(direct.replies)] != direct.replies:
                outcome.saver = direct.saver or proxy.name
            if judgement := _loss(scenario, direct.replies, outcome.replies):
                outcome.retry_as(baseline.outcomes[scenario.id])
                if not direct.judgement.miss:
                    offered = any(map(proxy.offers_more, outcome.replies))
                    outcome.judgement = replace(judgement, misleading=not offered)
                    outcome.saver = proxy.name
    added = [StandingCost("tools", proxy.name, proxy.name, relay.standing)] * bool(relay.standing)
    return replace(arm, loaded=(*arm.loaded, *added), outcomes=outcomes)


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


class _Sender:
    """Sends each request as a host would.

    A proxy is credited with what it cuts from a result before the model reads it, and charged for
    all that it adds. Cutting older messages earns nothing, since no scenario could check that.
    """

    def __init__(self, line: ProxyLine, arm: Arm, tokenizer: Tokenizer) -> None:
        self._line, self._count = line, cache(tokenizer.count)
        self._tools = sorted({call.tool for x in arm.outcomes.values() for call in x.calls})
        self._unsent = arm.host_prompt_tokens + sum(x.input_tokens for x in arm.loaded)
        """The host's own prompt is out of the proxy's reach, but shares the cache's fate."""
        self._messages: list[Json] = []
        self._last: Sequence[Piece] = ()
        self.standing = self._added = 0
        """The most that it has added to the tools and the system prompt, and to the messages."""

    def send(self, scenario: Scenario, direct: Outcome) -> Outcome:
        uses = [
            gateway.Call(call.tool, call.arguments, f"toolu_{len(self._messages)}_{number}")
            for number, call in enumerate(direct.calls)
        ]
        first, *replies = (*(Reply(calls=(use,)) for use in uses), Reply("Done."))
        _, added, rewrote, extra = self._exchange(text_block(scenario.ask), first)
        outcome = replace(direct, calls=[], replies=[])
        for call, use, text, reply in zip(direct.calls, uses, direct.replies, replies, strict=True):
            result = {"type": "tool_result", "tool_use_id": use.id, "content": text}
            pieces, more, again, requests = self._exchange(result, reply)
            shown = [x.text for x in pieces if x.kind == "result" and x.call_id == use.id]
            seen = "\n".join(shown)
            cut = max(0, self._count(text) - self._count(seen))
            outcome.replies.append(seen)
            outcome.calls.append(
                msgspec.structs.replace(
                    call,
                    seen_tokens=max(0, call.seen_tokens - cut) + added + more,
                    raw_tokens=max(0, call.raw_tokens - cut),
                    rewrote_tokens=call.rewrote_tokens + rewrote + again,
                )
            )
            added, rewrote, extra = 0, 0, extra + requests
        own = ScenarioCall(
            tool=_OWN_REQUEST, arguments={}, exit_code=0, raw_tokens=0, seen_tokens=0
        )
        outcome.calls += [msgspec.structs.replace(own, step="follow-up")] * extra
        outcome.replies += [""] * extra
        return outcome

    def _exchange(self, block: Json, reply: Reply) -> tuple[Sequence[Piece], int, int, int]:
        """What arrived, the tokens newly added, those to be paid again, and the extra requests."""
        self._messages.append({"role": "user", "content": [block]})
        body = request_body(_MODEL, "scenarios", self._tools, self._messages)
        exchanges = self._line.send(body, reply)
        self._messages.append({"role": "assistant", "content": reply_blocks(reply)})
        arrived = max((x.request.prompt.pieces for x in exchanges), key=len)
        sent = prompt_of(body).pieces
        rewrote, self._last = self._rewrote(arrived), arrived
        fixed, added = self._growth(sent, arrived)
        self.standing = max(self.standing, fixed)
        more, self._added = max(0, added - self._added), max(added, self._added)
        return arrived, more, rewrote, len(exchanges) - 1

    def _growth(self, sent: Sequence[Piece], arrived: Sequence[Piece]) -> tuple[int, int]:
        """Of the tools and the system prompt, and of the messages, where no cut offsets any."""
        growth: dict[tuple[str, str], int] = {}
        for sign, pieces in ((-1, sent), (1, arrived)):
            for x in pieces:
                key = ("fixed", "") if _is_fixed(x) else (x.kind, x.call_id)
                growth[key] = growth.get(key, 0) + sign * self._count(x.text)
        return growth.pop(("fixed", ""), 0), sum(max(0, x) for x in growth.values())

    def _rewrote(self, arrived: Sequence[Piece]) -> int:
        """The tokens of the last request that no longer begin this one, and so left the cache."""
        for at, (old, new) in enumerate(zip(self._last, arrived, strict=False)):
            if (old.kind, old.text) != (new.kind, new.text):
                again = sum(self._count(x.text) for x in arrived[at : len(self._last)])
                return again + self._unsent * (_is_fixed(old) or _is_fixed(new))
        return 0


def _is_fixed(piece: Piece) -> bool:
    return piece.kind in ("tool", "system")
