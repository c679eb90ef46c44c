"""A whole stretch through a real proxy, beside the same requests sent straight."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from tare.conversation import WEIGHTS, Kind, Pricing, Rates, Request, ToolUse, cost
from tare.conversation.cache import PromptCache, Segment
from tare.gateway import Call, Json, Prompt, Reply
from tare.gateway.metering import segments
from tare.judging.marks import Need, Place, Remains, is_missed, is_tested
from tare.judging.outcomes import Draw, ResultOutcome
from tare.judging.piped import OWN_TEXT, framed_tokens
from tare.judging.texts import StretchText
from tare.savers import SaverFault
from tare.savers.proxies import ProxyLine
from tare.savers.proxy_requests import prompt_of, reply_blocks, request_body, text_block


def greet(line: ProxyLine) -> None:
    """A fault on this request keeps its message, which cannot quote a transcript."""
    call = {"type": "tool_use", "id": "toolu_0", "name": "Bash", "input": {"command": "true"}}
    result = {"type": "tool_result", "tool_use_id": "toolu_0", "content": OWN_TEXT}
    turns = zip(("user", "assistant", "user"), (text_block("Hello."), call, result), strict=True)
    messages = [{"role": role, "content": [block]} for role, block in turns]
    line.send(request_body("claude-haiku-4-5", "greeting", ["Bash"], messages))


class Proxying:
    """Sends one stretch, and sees what arrives of it. Raises `SaverFault`."""

    def __init__(self, text: StretchText, name: str, pricing: Pricing) -> None:
        self._text, self._name, self._pricing = text, name, pricing
        self._count, self._remains = cache(framed_tokens), cache(Remains)
        self._outcomes = {
            text.stretch.place_of(x): ResultOutcome(x, "left alone") for x in text.stretch.results
        }
        self._ids: dict[Place, str] = {}
        self._needs: defaultdict[int, list[Need]] = defaultdict(list)
        for latest, needs in text.needs.items():
            for need in needs if latest in self._outcomes else ():
                self._needs[need.request].append(need)

    def draw(self, line: ProxyLine, scale: float, paid: float, tick: Callable[[], None]) -> Draw:
        straight, proxied = self._meters()
        for at, (request, body, reply) in enumerate(self._exchanges()):
            try:
                arrived = [x.request.prompt for x in line.send(body, reply)]
            except SaverFault as fault:
                raise SaverFault(f"the proxy {fault.kind} on a recorded request") from None
            rates = (self._pricing(request) or WEIGHTS) if request.billed else None
            straight.charge(prompt_of(body), request, rates)
            for prompt in arrived:
                proxied.charge(prompt, request, rates)
            self._check(at, max(arrived, key=lambda x: len(x.pieces)))
            tick()
        gain = paid * (1 - proxied.cost / straight.cost) if straight.cost else 0.0
        results = max(0, straight.results - proxied.results)
        others = max(0, straight.others - proxied.others)
        unproved = max(0.0, gain) * others / (others + results or 1)
        return Draw(scale, gain, list(self._outcomes.values()), unproved)

    def _meters(self) -> tuple["_PromptMeter", "_PromptMeter"]:
        """They count as the provider did, with the fixed prompt that a transcript does not hold."""
        entered = sum(x.result.charge.entered for x in self._outcomes.values())
        counted = sum(self._count(self._text.part(x).text or "") for x in self._outcomes)
        ratio = min(2.0, entered / counted) if entered else 1.0

        def count(text: str) -> int:
            return round(ratio * self._count(text))

        first = self._text.requests[0]
        unseen = max(0, first.usage.context - sum(count(x.text or "") for x in first.added))
        return _PromptMeter(count, unseen), _PromptMeter(count, unseen)

    def _exchanges(self) -> Iterator[tuple[Request, Json, Reply]]:
        """Each request as Claude Code would send it, and what the model then wrote."""
        requests = self._text.requests
        tools = sorted({x.use.name for request in requests for x in request.reply if x.use})
        messages: list[Json] = []
        open_calls: dict[str, ToolUse] = {}
        for at, request in enumerate(requests):
            results, words = [], []
            for position, part in enumerate(request.added):
                if part.use and (call_id := _answered(open_calls, part.use)):
                    self._ids[at, position] = call_id
                    answer = {"type": "tool_result", "tool_use_id": call_id}
                    results.append(answer | {"content": part.text or ""})
                elif part.text:
                    words.append(text_block(part.text))
            messages.append({"role": "user", "content": results + words or [text_block("Go on.")]})
            said = "".join(x.text or "" for x in request.reply if x.source.kind is Kind.REPLY)
            uses = [x.use for x in request.reply if x.use]
            ids = [f"toolu_{self._name}_{at}_{n}" for n in range(len(uses))]
            open_calls |= zip(ids, uses, strict=True)
            calls = tuple(Call(x.name, x.arguments, id) for x, id in zip(uses, ids, strict=True))
            reply = Reply(said or ("" if calls else "Done."), calls)
            yield request, request_body(request.model, self._name, tools, messages), reply
            messages.append({"role": "assistant", "content": reply_blocks(reply)})

    def _check(self, at: int, arrived: Prompt) -> None:
        """A proxy may cut a result late, so a need is held to the request in which it arose."""
        shown = {piece.call_id: piece.text for piece in arrived.of("result")}
        cut: dict[Place, str] = {}
        for place, call_id in self._ids.items():
            whole, left = self._text.part(place).text or "", shown.get(call_id, "")
            if left != whole and (outcome := self._outcomes.get(place)):
                outcome.fate = "replayed"
                outcome.taken = 1 - self._count(left) / self._count(whole)
                if whole.strip() not in left:
                    cut[place], outcome.cut = left, True
                    outcome.missed |= not left.strip()

        def left_of(place: Place) -> Remains | None:
            return self._remains(cut[place]) if place in cut else None

        for need in self._needs[at]:
            latest = self._outcomes[need.suppliers[-1]]
            latest.checked |= need.suppliers[-1] in cut and is_tested(need, left_of)
            latest.missed |= is_missed(need, left_of)


def _answered(open_calls: dict[str, ToolUse], use: ToolUse) -> str | None:
    """Found by what it asked, since some clients give a call an id of their own."""
    for call_id, asked in open_calls.items():
        if (asked.name, asked.arguments) == (use.name, use.arguments):
            del open_calls[call_id]
            return call_id
    return None


class _PromptMeter:
    """One side's bill. The fixed prompt is out of a proxy's reach, but shares the cache's fate."""

    def __init__(self, count: Callable[[str], int], unseen: int) -> None:
        self._count, self._unseen, self._cache = count, unseen, PromptCache()
        self.cost = 0.0
        self.results = self.others = 0

    def charge(self, prompt: Prompt, request: Request, rates: Rates | None) -> None:
        fixed = tuple(x.text for x in prompt.of("tool", "system"))
        sent = [Segment(fixed, self._unseen), *segments(prompt, self._count)]
        usage = self._cache.send(request.model, sent, request.usage.output, marks=True)
        if rates:
            self.cost += cost(usage, rates)
            self.results += sum(self._count(x.text) for x in prompt.of("result"))
            self.others += sum(self._count(x.text) for x in prompt.of("user", "assistant", "call"))
