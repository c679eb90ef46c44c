"""What a provider would count for a request: its whole context, and what the cache held of it."""

from collections import ChainMap
from collections.abc import Callable, MutableMapping
from functools import lru_cache
from itertools import chain

from msgspec.structs import replace

from tare.conversation import Usage
from tare.conversation.cache import PromptCache, Segment
from tare.counting import tokenizer
from tare.gateway.apis import ModelRequest, unweighed
from tare.gateway.apis.forms import FIXED_KINDS, REFERENCE, Field, Piece, Prompt, Reply

MEDIA_TOKENS = 1000
"""An image costs roughly 750 to 2,000 tokens. A document may cost far more."""

_PREVIOUS = {"anthropic": "thread.previous_message_id", "responses": "previous_response_id"}


class ProviderStore:
    """What the provider keeps between requests, for a client that names it by id."""

    def __init__(self, earlier: "ProviderStore | None" = None) -> None:
        """The new store can read what `earlier` holds, and never changes that."""
        self._turns: MutableMapping[str, tuple[str, tuple[Piece, ...]]] = (
            ChainMap({}, earlier._turns) if earlier else {}
        )
        self._items: MutableMapping[str, Piece] = ChainMap({}, earlier._items) if earlier else {}
        self._latest: dict[str, str] = {}
        """The last reply in each of OpenAI's conversations."""

    def keep(self, request: ModelRequest, reply: Reply) -> None:
        if request.prompt.stored:
            _, said = _opening_and_rest(request)
            if request.api == "anthropic":  # a message's mark holds for its own request only
                said = tuple(
                    x if x.kind in FIXED_KINDS else replace(x, cache_seconds=0) for x in said
                )
            self._turns[reply.id] = self._previous(request.prompt), (*said, *reply.pieces)
            self._items.update(reply.items)
            if request.prompt.conversation:
                self._latest[request.prompt.conversation] = reply.id

    def whole(self, request: ModelRequest) -> Prompt:
        """The whole prompt, with stored turns and items in place of their ids.

        An id that no reply had is listed among the prompt's unweighed fields.
        """
        prompt = request.prompt
        if not prompt.stored:
            return prompt
        turns: dict[str, tuple[Piece, ...]] = {}
        previous = self._previous(prompt)
        while previous in self._turns and previous not in turns:
            before, turns[previous] = self._turns[previous]
            previous = before
        opening, said = _opening_and_rest(request)
        pieces = chain(opening, *reversed(turns.values()), said)
        named = (self._items.get(x.call_id, x) if x.name == REFERENCE else x for x in pieces)
        unknown: tuple[Field, ...] = ()
        if prompt.previous_id and not turns:
            unknown = unweighed.whole(_PREVIOUS[request.api], prompt.previous_id)
        return replace(prompt, pieces=tuple(named), unweighed=prompt.unweighed + unknown)

    def _previous(self, prompt: Prompt) -> str:
        return prompt.previous_id or self._latest.get(prompt.conversation, "")


def _opening_and_rest(request: ModelRequest) -> tuple[tuple[Piece, ...], tuple[Piece, ...]]:
    """Split off what holds for this request alone: OpenAI's tools and instructions."""
    pieces = request.prompt.pieces
    if request.api == "anthropic":
        return (), pieces
    tools = next((i for i, x in enumerate(pieces) if x.kind != "tool"), len(pieces))
    end = tools + 1 if request.json.get("instructions") else tools
    return pieces[:end], pieces[end:]


def in_context(prompt: Prompt) -> list[Piece]:
    """The pieces that the model reads. A deferred tool enters where a later piece names it."""
    waiting = {x.name: x for x in prompt.pieces if x.deferred}
    if not waiting:
        return list(prompt.pieces)
    pieces = []
    for piece in prompt.pieces:
        if not piece.deferred:
            lines = piece.text.split("\n") if waiting else ()
            pieces += [*(waiting.pop(line) for line in lines if line in waiting), piece]
    return pieces


def tokens_of(piece: Piece, count: Callable[[str], int]) -> int:
    if piece.kind == "media":
        return MEDIA_TOKENS
    return count(piece.name + piece.text if piece.kind == "call" else piece.text)


def run_of(piece: Piece) -> str:
    """A piece's `Segment.run`. Anthropic's cache takes parallel calls, or results, as one block."""
    return piece.kind if piece.kind in ("call", "result") else ""


def segments(prompt: Prompt, count: Callable[[str], int]) -> list[Segment]:
    """A prompt as the cache sees it. Ids are no part of a key, since some clients make them up."""
    return [
        Segment((x.kind, x.name, x.text), tokens_of(x, count), x.cache_seconds, run_of(x))
        for x in in_context(prompt)
    ]


class Meter:
    """Counts tokens and cache use as one account at a provider would, with tare's tokenizer."""

    def __init__(self) -> None:
        self._count = lru_cache(maxsize=1 << 14)(tokenizer().count)
        self._cache = PromptCache()
        self.held = ProviderStore()

    def usage(self, request: ModelRequest, reply: Reply, model: str = "") -> Usage:
        """The counts that a provider would report. `model` overrides the one that was asked for."""
        sent = segments(self.held.whole(request), self._count)
        self.held.keep(request, reply)
        written = sum(tokens_of(piece, self._count) for piece in reply.pieces)
        return self._cache.send(
            model or request.model,
            sent,
            written,
            marks=request.api == "anthropic",
            implicit_mark=request.prompt.implicit_mark,
        )
