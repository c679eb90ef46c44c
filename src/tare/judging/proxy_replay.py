"""A whole stretch through a real proxy, beside the same requests sent straight."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from msgspec.structs import replace

from tare.conversation import RELATIVE_RATES, Kind, Pricing, Rates, Request, ToolUse, cost
from tare.conversation.changes import limit_reads
from tare.conversation.simulator import Step, bill
from tare.conversation.steps import steps_of
from tare.gateway import Call, Json, Reply
from tare.judging.needs import Need, ResultPlace, ShortenedResult, is_missed, is_tested
from tare.judging.outcomes import ResultOutcome, SampleDraw
from tare.judging.result_replay import OWN_TEXT, framed_tokens
from tare.judging.texts import StretchText
from tare.savers import SaverFault
from tare.savers.proxies import ProxyConnection
from tare.savers.proxy_conversation import (
    FIXED,
    ProxiedRequest,
    ProxyConversation,
    result_block,
    text_block,
)
from tare.savers.proxy_harms import ProxyHarm

_GREETING_MODEL = "claude-sonnet-4-5"
_LARGEST_RATIO = 2.0
"""The provider counts at most this many tokens for one of tare's. More is unrecorded text."""


def check_proxy(line: ProxyConnection) -> None:
    """Sends a short made-up conversation, whose faults can be shown with their own message."""
    conversation = ProxyConversation(line, "greeting", ["Bash"], len)
    call = Call("Bash", {"command": "true"}, "toolu_0")
    conversation.send(_GREETING_MODEL, [text_block("Hello.")], Reply(calls=(call,)), "Hello.")
    conversation.send(_GREETING_MODEL, [result_block(call.id, OWN_TEXT)], Reply("Done."))


class ProxyReplayer:
    """Sends one stretch through a proxy, and sees what arrives. Raises `SaverFault`."""

    def __init__(self, text: StretchText, name: str, pricing: Pricing) -> None:
        self._text, self._name, self._pricing = text, name, pricing
        self._count, self._shortened_results = cache(framed_tokens), cache(ShortenedResult)
        self._outcomes = {
            text.stretch.place_of(x): ResultOutcome(x, "left alone") for x in text.stretch.results
        }
        self._ids: dict[ResultPlace, str] = {}
        self._needs: defaultdict[int, list[Need]] = defaultdict(list)
        for latest, needs in text.needs.items():
            for need in needs if latest in self._outcomes else ():
                self._needs[need.request].append(need)

    def draw(
        self, line: ProxyConnection, scale: float, paid: float, tick: Callable[[], None]
    ) -> SampleDraw:
        conversation, stretch = self._conversation(line), self._text.stretch
        steps = steps_of(stretch.conversation)[stretch.span]
        change, own_cost = _ProxiedSteps(), 0.0
        for at, (request, blocks, reply) in enumerate(self._exchanges()):
            typed = (x.text or "" for x in request.added[::-1] if x.source.kind is Kind.PROMPT)
            try:
                proxied = conversation.send(request.model, blocks, reply, next(typed, ""))
            except ProxyHarm:
                raise
            except SaverFault as fault:
                raise SaverFault(f"the proxy {fault.kind} on a recorded request") from None
            change.add(steps[at], proxied)
            for model, usage in proxied.own_requests if request.billed else ():
                rates = self._pricing(replace(request, model=model)) or self._rates(request)
                own_cost += cost(replace(usage, output=request.usage.output), rates)
            self._check(at, proxied.results)
            tick()
        straight = bill(steps, self._rates)
        proxied_bill = bill(change.steps, self._rates) + own_cost
        gain = paid * (1 - proxied_bill / straight) if straight else 0.0
        unproved = max(0.0, gain) * change.share_outside_results
        return SampleDraw(scale, gain, list(self._outcomes.values()), unproved)

    def _rates(self, request: Request) -> Rates:
        return self._pricing(request) or RELATIVE_RATES

    def _conversation(self, line: ProxyConnection) -> ProxyConversation:
        """Begins a conversation that counts as the provider did, with the unrecorded prompt."""
        entered = sum(x.result.text_cost.entered for x in self._outcomes.values())
        counted = sum(self._count(self._text.part(x).text or "") for x in self._outcomes)
        ratio = min(_LARGEST_RATIO, entered / counted) if entered else 1.0

        def count(text: str) -> int:
            return round(ratio * self._count(text))

        requests = self._text.requests
        unseen = requests[0].usage.context - sum(count(x.text or "") for x in requests[0].added)
        tools = sorted({x.use.name for request in requests for x in request.reply if x.use})
        return ProxyConversation(line, self._name, tools, count, max(0, unseen))

    def _exchanges(self) -> Iterator[tuple[Request, list[Json], Reply]]:
        """Each request with the blocks of its new message, and what the model then wrote."""
        open_calls: dict[str, ToolUse] = {}
        for at, request in enumerate(self._text.requests):
            results, words = [], []
            for position, part in enumerate(request.added):
                if part.use and (call_id := _answered(open_calls, part.use)):
                    self._ids[at, position] = call_id
                    results.append(result_block(call_id, part.text or ""))
                elif part.text:
                    words.append(text_block(part.text))
            said = "".join(x.text or "" for x in request.reply if x.source.kind is Kind.REPLY)
            uses = [x.use for x in request.reply if x.use]
            ids = [f"toolu_{self._name}_{at}_{n}" for n in range(len(uses))]
            open_calls |= zip(ids, uses, strict=True)
            calls = tuple(Call(x.name, x.arguments, id) for x, id in zip(uses, ids, strict=True))
            reply = Reply(said or ("" if calls else "Done."), calls)
            yield request, results + words or [text_block("Go on.")], reply

    def _check(self, at: int, shown: Mapping[str, str]) -> None:
        """Checks one request's needs against the results as the proxy showed them then.

        A proxy may cut a result late, after the agent has used it.
        """
        cut: dict[ResultPlace, str] = {}
        for place, call_id in self._ids.items():
            whole, left = self._text.part(place).text or "", shown.get(call_id, "")
            if left != whole and (outcome := self._outcomes.get(place)):
                outcome.status = "replayed"
                outcome.taken = 1 - self._count(left) / self._count(whole)
                if whole.strip() not in left:
                    cut[place], outcome.cut = left, True
                    outcome.missed |= not left.strip()

        def shortened(place: ResultPlace) -> ShortenedResult | None:
            return self._shortened_results(cut[place]) if place in cut else None

        for need in self._needs[at]:
            latest = self._outcomes[need.suppliers[-1]]
            latest.checked |= need.suppliers[-1] in cut and is_tested(need, shortened)
            latest.missed |= is_missed(need, shortened)


def _answered(open_calls: dict[str, ToolUse], use: ToolUse) -> str | None:
    """Finds the open call that a result answers by its arguments, since clients change ids."""
    for call_id, asked in open_calls.items():
        if (asked.name, asked.arguments) == (use.name, use.arguments):
            del open_calls[call_id]
            return call_id
    return None


class _ProxiedSteps:
    """Builds the history's own steps, with its real cache misses, as the proxy changed them."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._most_read: dict[int, int] = {}
        self._growth = self._arrived = 0
        """How much the proxy added to the request before, and how large that was on arrival."""
        self._cut_of_results = self._cut_of_others = 0

    def add(self, step: Step, proxied: ProxiedRequest) -> None:
        # After a rewind the real context is shorter than the one sent, and holds less to cut.
        growth = round(proxied.growth.total() * min(1, step.context / proxied.sent_tokens))
        context, kept = step.context + growth, max(0, step.kept + self._growth)
        if proxied.lost_tokens:
            read_share = 1 - proxied.lost_tokens / self._arrived
            self._most_read[len(self._steps)] = round(kept * read_share)
        kept = min(kept, context)
        self._steps.append(replace(step, fixed=min(step.fixed, kept), kept=kept, context=context))
        self._growth, self._arrived = growth, proxied.sent_tokens + proxied.growth.total()
        of_results = sum(x for (kind, _), x in proxied.growth.items() if kind == "result")
        self._cut_of_results -= of_results
        self._cut_of_others -= proxied.growth.total() - proxied.growth[FIXED] - of_results

    @property
    def steps(self) -> list[Step]:
        return limit_reads(self._steps, self._most_read)

    @property
    def share_outside_results(self) -> float:
        """The share of all its cuts that was not of tool results, and so cannot be checked."""
        results, others = max(0, self._cut_of_results), max(0, self._cut_of_others)
        return others / (others + results or 1)
