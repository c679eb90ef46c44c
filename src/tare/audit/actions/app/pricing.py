"""An app's recorded requests, whole, and what they or changed ones cost through the one cache."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tare.audit.actions.costs import LARGEST_SCALE
from tare.conversation import Conversation, Pricing, Request, Usage, cost
from tare.conversation.cache import PromptCache, Segment, rules_of
from tare.counting.rough import rough_count
from tare.gateway import Piece
from tare.gateway.metering import ProviderStore, in_context, tokens_of
from tare.gateway.recording import read_recording
from tare.histories.readers.recording import exchange_id

_SEGMENT_CHARACTERS = 512
"""A cache that needs no marks matches a text in steps of about 128 tokens."""
_RUNS = ("call", "result")
"""Neighbouring blocks of these kinds are one place in Anthropic's look-back."""


class AppRequest(NamedTuple):
    """A recorded request with its whole text, so that it can be changed and priced again."""

    request: Request
    pieces: tuple[Piece, ...]
    """All that the model reads."""
    scale: float
    """How many tokens the provider counted for each that tare estimated."""
    trailing: int
    """Tokens that follow the pieces, and that no cache holds."""
    takes_marks: bool
    """Whether its API has cache marks, whatever the model."""
    implicit_mark: bool
    cache_key: str
    beside_first: bool
    """Whether it was sent before the model's first reply, when nothing was cached yet."""
    called: tuple[str, ...]
    """The tools that its reply called."""
    previous: int | None = None
    """The position of the request before it in its conversation."""

    @property
    def started(self) -> float:
        return self.request.time.timestamp() if self.request.time else 0

    @property
    def needs_marks(self) -> bool:
        return rules_of(self.request.model, marks=self.takes_marks).needs_marks

    @property
    def markable(self) -> bool:
        """Whether its cache holds only what is marked, by the app or at its end by the provider."""
        return self.needs_marks or rules_of(self.request.model).marks_its_end


def app_requests(conversations: Sequence[Conversation]) -> list[AppRequest]:
    """Reads the period's requests again, in the order in which they were sent."""
    by_file: defaultdict[str, dict[str | None, Request]] = defaultdict(dict)
    for conversation in conversations:
        by_file[conversation.path] |= {x.message_id: x for x in conversation.requests if x.billed}
    found = [x for path, billed in by_file.items() for x in _read(path, billed)]
    found.sort(key=lambda x: x.started)
    places = {id(x.request): at for at, x in enumerate(found)}
    previous = {
        id(later): places.get(id(earlier))
        for conversation in conversations
        for earlier, later in pairwise(conversation.requests)
    }
    return [x._replace(previous=previous.get(id(x.request))) for x in found]


def _read(path: str, billed: dict[str | None, Request]) -> Iterator[AppRequest]:
    held, count = ProviderStore(), cache(rough_count)
    shared: dict[Piece, Piece] = {}  # each request repeats the last, so keep each text once
    first_ends: dict[str, float] = {}
    for exchange in sorted(read_recording(Path(path)).exchanges, key=lambda x: x.started):
        if not (reply := exchange.reply):
            continue
        asked = exchange.request
        prompt = held.whole(asked)
        held.keep(asked, reply)
        if not (request := billed.get(exchange_id(exchange.started, exchange.number))):
            continue
        pieces = tuple(shared.setdefault(x, x) for x in in_context(prompt))
        estimate = sum(tokens_of(x, count) for x in pieces) or 1
        scale = min(request.usage.context / estimate, LARGEST_SCALE)
        beside_first = exchange.started < first_ends.get(request.model, 0)
        first_ends.setdefault(request.model, exchange.started + exchange.seconds)
        yield AppRequest(
            request,
            pieces,
            scale,
            trailing=request.usage.context - round(estimate * scale),
            takes_marks=asked.api == "anthropic",
            implicit_mark=prompt.implicit_mark,
            cache_key=prompt.cache_key,
            beside_first=beside_first,
            called=(*(x.name for x in reply.calls), prompt.forced_tool),
        )


class AppPricer:
    """Sends an app's requests through the simulated cache, and prices them."""

    def __init__(self, pricing: Pricing) -> None:
        self._pricing = pricing
        self._count = cache(rough_count)
        self._segments = cache(self._split)

    def prices_an_hour(self, request: AppRequest) -> bool:
        """Whether a one-hour cache write has a price of its own on the request's model."""
        rates = self._pricing(request.request)
        return bool(rates and rates.cache_write_1h > rates.cache_write)

    def tokens(self, request: AppRequest, pieces: Sequence[Piece]) -> int:
        return round(request.scale * sum(tokens_of(x, self._count) for x in pieces))

    def cost(self, requests: Sequence[AppRequest]) -> float:
        """Gives the dollars for those of the requests whose model has a price."""
        dollars = 0.0
        for sent, usage in zip(requests, self.usages(requests), strict=True):
            if rates := self._pricing(replace(sent.request, usage=usage)):
                dollars += cost(usage, rates)
        return dollars

    def usages(self, requests: Sequence[AppRequest]) -> Iterator[Usage]:
        prompt_cache = PromptCache()
        # A recording whose first request read from the cache began after an earlier run.
        warming = [x for x in requests[:1] if x.request.usage.cache_read]
        for at, sent in enumerate([*warming, *requests]):
            whole, scale = sent.markable, sent.scale
            segments = [
                Segment(x.key, round(x.tokens * scale), x.mark, x.run)
                for piece in sent.pieces
                for x in self._segments(piece, whole)
            ]
            usage = prompt_cache.send(
                sent.request.model,
                segments,
                sent.request.usage.output,
                marks=sent.takes_marks,
                at=sent.started,
                partition=id(sent) if sent.beside_first else sent.cache_key,
                implicit_mark=sent.implicit_mark,
            )
            if at >= len(warming):
                yield replace(usage, input=usage.input + sent.trailing)

    def _split(self, piece: Piece, whole: bool) -> list[Segment]:
        tokens, size = tokens_of(piece, self._count), len(piece.text)
        run = piece.kind if piece.kind in _RUNS else ""
        if whole or size <= _SEGMENT_CHARACTERS:
            key = hash((piece.kind, piece.name, piece.text))
            return [Segment(key, tokens, piece.cache_seconds, run)]
        return [
            Segment(
                hash((piece.kind, piece.text[at : at + _SEGMENT_CHARACTERS])),
                tokens * min(size, at + _SEGMENT_CHARACTERS) // size - tokens * at // size,
                piece.cache_seconds if at + _SEGMENT_CHARACTERS >= size else 0,
            )
            for at in range(0, size, _SEGMENT_CHARACTERS)
        ]
