"""The tokens of a run's requests, and what a prompt cache would do with them. There is no clock."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import asdict

from tare.conversation import WEIGHTS, Rates, Usage, cost
from tare.conversation.cache import MINUTE, PromptCache, Segment, rules_of
from tare.counting import Tokenizer
from tare.gateway import Piece
from tare.gateway.metering import in_context, tokens_of
from tare.prices import Prices
from tare.replay.result import PromptPart, Weight
from tare.replay.steps import Asked, Step, content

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


class Counted(NamedTuple):
    """A request that the provider would have billed."""

    place: tuple[int, int, int]
    """Its run, its reply, and how often that was given before. Its counterpart has the same."""
    asked: Asked
    pieces: tuple[Piece, ...]
    """All that the model reads."""
    usage: Usage

    @property
    def model(self) -> str:
        return self.asked.prompt.model

    @property
    def needs_marks(self) -> bool:
        return _needs_marks(self.asked)


class Scales:
    """One tokenizer and one table of prices, for both sides."""

    def __init__(self, tokenizer: Tokenizer, prices: Prices) -> None:
        self.tokenizer, self.prices = tokenizer, prices
        self._count = cache(tokenizer.count)
        self._segments = cache(self._split)
        self._stand_in = WEIGHTS

    def count(self, runs: Sequence[Sequence[Step]]) -> list[Counted]:
        """The runs share one cache. Concurrent requests are taken in the recording's order."""
        prompt_cache, counted = PromptCache(), []
        for number, steps in enumerate(runs):
            uses: Counter[int] = Counter()
            for step in sorted(steps, key=_position):
                asked, original = step
                if original is None or original.raw.status < 400:
                    place = number, _position(step), uses[_position(step)]
                    uses[_position(step)] += 1
                    pieces = tuple(in_context(asked.prompt))
                    output = original.output if original else 0
                    usage = self._send(prompt_cache, asked, pieces, output)
                    counted.append(Counted(place, asked, pieces, usage))
        return counted

    def tokens(self, piece: Piece) -> int:
        return tokens_of(piece, self._count)

    def is_priced(self, model: str) -> bool:
        return self.prices.of(model) is not None

    def price_the_rest_like(self, models: Iterable[str]) -> None:
        """So that a change between priced models still shows beside a model with no price."""
        known = [rates.input for model in models if (rates := self.prices.of(model))]
        unit = max(known, default=0) or 1
        self._stand_in = Rates(**{name: x * unit for name, x in asdict(WEIGHTS).items()})

    def rates(self, request: Counted) -> Rates:
        prompt, context = request.asked.prompt, request.usage.context
        listed = self.prices.of(prompt.model, context, tier=prompt.tier, region=prompt.region)
        return listed or self._stand_in

    def cost(self, requests: Sequence[Counted]) -> float:
        """Dollars only if every model has a price."""
        return sum(cost(request.usage, self.rates(request)) for request in requests)

    def weight(self, requests: Sequence[Counted]) -> Weight:
        usage = Usage.sum(request.usage for request in requests)
        models = Counter(request.model for request in requests)
        parts: Counter[PromptPart] = Counter()
        for piece, times in Counter(x for request in requests for x in request.pieces).items():
            parts[PARTS[piece.kind]] += times * self.tokens(piece)
        return Weight(
            requests=len(requests),
            prompt_tokens=usage.context,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
            cost_usd=round(self.cost(requests), 9) if all(map(self.is_priced, models)) else None,
            parts=dict(parts),
            models=dict(models),
        )

    def cost_with_caching(self, requests: Sequence[Counted]) -> float | None:
        """With the better of the two usual markings. None unless caching is off."""
        markable = [x for x in requests if x.needs_marks]
        if not markable or any(x.cache_seconds for request in markable for x in request.pieces):
            return None
        others = self.cost([x for x in requests if not x.needs_marks])
        return others + min(self.cost(list(self._marked(markable, end))) for end in (False, True))

    def _marked(self, requests: Sequence[Counted], at_the_end: bool) -> Iterator[Counted]:
        prompt_cache = PromptCache()
        for request in requests:
            segments = [x for piece in request.pieces for x in self._segments(piece, True)]
            head = len(list(takewhile(lambda x: x.kind in ("tool", "system"), request.pieces)))
            for end in {head, len(segments) * at_the_end} - {0}:
                segments[end - 1] = segments[end - 1]._replace(mark=5 * MINUTE)
            usage = prompt_cache.send(request.model, segments, request.usage.output, marks=True)
            yield request._replace(usage=usage)

    def _send(self, to: PromptCache, asked: Asked, pieces: Sequence[Piece], output: int) -> Usage:
        whole = _needs_marks(asked)
        segments = [x for piece in pieces for x in self._segments(piece, whole)]
        return to.send(asked.prompt.model, segments, output, marks=asked.api == "anthropic")

    def _split(self, piece: Piece, whole: bool) -> list[Segment]:
        tokens, size = self.tokens(piece), len(piece.text)
        if whole or size <= _BLOCK:
            return [Segment(hash(content(piece)), tokens, piece.cache_seconds)]
        return [
            Segment(
                hash((piece.kind, piece.text[at : at + _BLOCK])),
                tokens * min(size, at + _BLOCK) // size - tokens * at // size,
            )
            for at in range(0, size, _BLOCK)
        ]


def _needs_marks(asked: Asked) -> bool:
    return rules_of(asked.prompt.model, marks=asked.api == "anthropic").needs_marks


def _position(step: Step) -> int:
    return step.original.position if step.original else -1
