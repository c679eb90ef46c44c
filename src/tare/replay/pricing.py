"""What the provider would bill for a run: estimated counts, a simulated cache, and its prices."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import asdict, replace

from tare.conversation import RELATIVE_RATES, Rates, Request, Usage, cost
from tare.conversation.cache import MINUTE, PromptCache, Segment, rules_of
from tare.conversation.reported import split_iterations
from tare.counting import Tokenizer
from tare.gateway import Piece, Prompt
from tare.gateway.apis.content import CONTROL_SECONDS
from tare.gateway.apis.forms import FIXED_KINDS
from tare.gateway.metering import run_of
from tare.prices import Prices
from tare.replay.estimate import Estimator, SizedPrompt
from tare.replay.result import PromptPart, SideTotals
from tare.replay.steps import OriginalExchange, Run, Step, content

PARTS: dict[str, PromptPart] = {
    "tool": "tools",
    "system": "system-prompt",
    "user": "user-messages",
    "result": "tool-results",
    "assistant": "replies",
    "thinking": "replies",
    "call": "replies",
    "media": "media",
}
_BLOCK = 512  # characters: a cache without marks matches in steps of about 128 tokens

_CONTROL_LIFETIMES = frozenset(CONTROL_SECONDS.values())


class Place(NamedTuple):
    """Identifies a request, so that it can be paired with its counterpart on the other side."""

    run: int
    exchange: int
    """The position in the recording of the exchange whose reply it got."""
    earlier_uses: int
    """How often the run had been given that reply before."""


class CountedRequest(NamedTuple):
    """A request that the provider would have billed, with its estimated tokens."""

    place: Place
    step: Step
    model: str
    """The model whose prices and cache rules apply to it."""
    sized: SizedPrompt
    at: float
    """When it is sent, in seconds."""
    needs_marks: bool
    usage: Usage = Usage()

    @property
    def prompt(self) -> Prompt:
        return self.step.asked.prompt

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.sized.pieces

    @property
    def service(self) -> tuple[str, str]:
        """Its tier and region. An account's own setting shows only in the reply."""
        old, reply = self.step.original.asked.prompt, self.step.original.reply
        tier, region = self.prompt.tier, self.prompt.region
        if reply and reply.tier and tier == old.tier:
            tier = reply.tier
        if reply and reply.region and region == old.region:
            region = reply.region
        return tier, region


class Bill(NamedTuple):
    """One side of a replay, over all its runs."""

    requests: list[CountedRequest]
    embedded: Counter[str]
    """Tokens, by model."""


class RequestPricer:
    """Prices both sides of a replay, with one tokenizer and one table of prices."""

    def __init__(self, tokenizer: Tokenizer, prices: Prices) -> None:
        self.tokenizer, self.prices = tokenizer, prices
        self.estimator = Estimator(tokenizer.count)
        self._blocks = cache(_blocks)
        self._fallback_rates = RELATIVE_RATES

    def bill(self, runs: Sequence[Run]) -> Bill:
        """Count the runs' requests through one cache, in the order of the recording."""
        embedded: Counter[str] = Counter()
        for run in runs:
            embedded.update(run.embedded)
        return Bill(self._through_one_cache(self._counted(runs)), embedded)

    def is_priced(self, model: str) -> bool:
        return self.prices.of(model) is not None

    def scale_fallback_rates_to(self, models: Iterable[str]) -> None:
        """Price unknown models like the dearest of `models`, so that they drown no other change."""
        known = [rates.input for model in models if (rates := self.prices.of(model))]
        unit = max(known, default=0) or 1
        self._fallback_rates = Rates(
            **{name: x * unit for name, x in asdict(RELATIVE_RATES).items()}
        )

    def rates(self, request: CountedRequest) -> Rates:
        tier, region = request.service
        listed = self.prices.of(request.model, request.usage.context, tier=tier, region=region)
        return listed or self._fallback_rates

    def cost(self, bill: Bill) -> float:
        """A bill's cost. It is in dollars only if every model has a price."""
        return sum(map(self._request_cost, bill.requests)) + self.embedding_cost(bill)

    def embedding_cost(self, bill: Bill) -> float:
        """The cost of the embeddings. An unpriced model is left out, as a guess could
        hide a rise.
        """
        priced = ((self.prices.of(model), tokens) for model, tokens in bill.embedded.items())
        return sum(cost(Usage(input=tokens), rates) for rates, tokens in priced if rates)

    def totals(self, bill: Bill) -> SideTotals:
        usage = Usage.sum(request.usage for request in bill.requests)
        models = Counter(request.model for request in bill.requests)
        parts: Counter[PromptPart] = Counter()
        for request in bill.requests:
            parts["unexplained"] += request.sized.unexplained
            for piece, size in zip(request.pieces, request.sized.sizes, strict=True):
                parts[PARTS[piece.kind]] += size
        priced = all(map(self.is_priced, [*models, *bill.embedded]))
        return SideTotals(
            requests=len(bill.requests),
            prompt_tokens=usage.context,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
            cost_usd=round(self.cost(bill), 9) if priced else None,
            parts=dict(+parts),
            models=dict(models),
            embedded_tokens=dict(bill.embedded),
        )

    def cost_with_caching(self, bill: Bill) -> float | None:
        """The cost with the better of the two usual cache markings, or None if caching is on."""
        markable = [x for x in bill.requests if x.needs_marks]
        if not markable or any(x.cache_seconds for request in markable for x in request.pieces):
            return None
        others = [x for x in bill.requests if not x.needs_marks]
        markings = (
            self._through_one_cache(_marked(x, end) for x in markable) for end in (False, True)
        )
        return min(self.cost(Bill(others + marked, bill.embedded)) for marked in markings)

    def _request_cost(self, request: CountedRequest) -> float:
        rates = self.rates(request)
        asides = _asides(request.step.original, request.model)
        return cost(request.usage, rates) + sum(
            cost(x.usage, self.prices.rates(x) or rates) for x in asides
        )

    def _counted(self, runs: Sequence[Run]) -> Iterator[CountedRequest]:
        now = 0.0
        for number, run in enumerate(runs):
            uses: Counter[int] = Counter()
            steps = sorted(run.steps, key=lambda step: step.original.position)
            start = now - steps[0].original.started if steps else 0  # right after the run before
            for step in (x for x in steps if x.original.raw.status < 400):
                original, model = step.original, self._model(step)
                place = Place(number, original.position, uses[original.position])
                uses[original.position] += 1
                now = max(now, start + original.started)
                sized = self.estimator.anchored(step.asked.prompt, original)
                yield CountedRequest(place, step, model, sized, now, _needs_marks(step, model))

    def _model(self, step: Step) -> str:
        """The model that a request is billed as. On Azure and behind a proxy only the reply names
        it.
        """
        asked, recorded = step.asked.prompt.model, step.original.asked.prompt.model
        answered = step.original.reply.model if step.original.reply else ""
        if asked not in (recorded, answered or recorded):
            return asked
        return recorded if self.is_priced(recorded) or not answered else answered

    def _through_one_cache(self, requests: Iterable[CountedRequest]) -> list[CountedRequest]:
        prompt_cache = PromptCache()
        return [x._replace(usage=self._send(prompt_cache, x)) for x in requests]

    def _send(self, to: PromptCache, request: CountedRequest) -> Usage:
        prompt = request.prompt
        return to.send(
            request.model,
            list(self._segments(request)),
            request.step.original.output,
            marks=request.needs_marks,
            at=request.at,
            partition=prompt.tier if request.needs_marks else prompt.cache_key,
            implicit_mark=prompt.implicit_mark,
        )

    def _segments(self, request: CountedRequest) -> Iterator[Segment]:
        yield Segment("unexplained", request.sized.unexplained)
        # At Anthropic, other settings keep the tools and the system prompt, and lose the messages.
        settings = repr(request.prompt.settings) if request.needs_marks else ""
        for piece, size in zip(request.pieces, request.sized.sizes, strict=True):
            # Each provider takes only its own kind of mark.
            is_control = piece.cache_seconds in _CONTROL_LIFETIMES
            mark = piece.cache_seconds if is_control == request.needs_marks else 0
            if request.needs_marks or len(piece.text) <= _BLOCK:
                key = hash((content(piece), "" if piece.kind in FIXED_KINDS else settings))
                yield Segment(key, size, mark, run_of(piece))
                continue
            keys, length = self._blocks(piece.kind, piece.text), len(piece.text)
            for index, block_key in enumerate(keys):
                start, end = index * _BLOCK, min(length, (index + 1) * _BLOCK)
                tokens = size * end // length - size * start // length
                yield Segment(block_key, tokens, mark if end == length else 0)


def _blocks(kind: str, text: str) -> list[Hashable]:
    return [hash((kind, text[at : at + _BLOCK])) for at in range(0, len(text), _BLOCK)]


def _needs_marks(step: Step, model: str) -> bool:
    """Whether the model caches only at marks. An unknown one does if its API or its app
    has them.
    """
    if rules_of(model).needs_marks or not rules_of(model, marks=True).needs_marks:
        return rules_of(model).needs_marks
    recorded = step.original.asked.prompt.pieces
    return step.asked.api == "anthropic" or any(
        x.cache_seconds in _CONTROL_LIFETIMES for x in recorded
    )


def _asides(original: OriginalExchange, model: str) -> Sequence[Request]:
    """What the reply cost beside its own counts, such as a compaction. Both sides pay it."""
    reply = original.reply
    if not (reply and reply.iterations):
        return ()
    _, asides = split_iterations(reply.as_request(model), reply.iterations)
    return [x for x in asides if x.billed]


def _marked(request: CountedRequest, at_the_end: bool) -> CountedRequest:
    """The request with a cache mark after its system prompt, and maybe one at its end."""
    pieces = list(request.pieces)
    head = len(list(takewhile(lambda x: x.kind in FIXED_KINDS, pieces)))
    ends = {head, len(pieces)} if at_the_end else {head}
    for end in ends - {0}:
        pieces[end - 1] = replace(pieces[end - 1], cache_seconds=5 * MINUTE)
    return request._replace(sized=request.sized._replace(pieces=tuple(pieces)))
