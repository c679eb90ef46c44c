"""What a provider would count for a request: its whole context, and what the cache held of it."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain

from msgspec.structs import replace

from tare.conversation import Usage
from tare.conversation.cache import PromptCache, Segment
from tare.counting import tokenizer
from tare.gateway.apis import ModelRequest
from tare.gateway.apis.forms import REFERENCE, Piece, Prompt, Reply

MEDIA_TOKENS = 1000
"""An image costs roughly 750 to 2,000 tokens. A document may cost far more."""


class Held:
    """What the provider keeps between requests, for a client that names it by id."""

    def __init__(self) -> None:
        self._turns: dict[str, tuple[str, tuple[Piece, ...]]] = {}
        self._items: dict[str, Piece] = {}

    def keep(self, request: ModelRequest, reply: Reply) -> None:
        if request.api == "responses":
            _, said = _opening_and_rest(request)
            self._turns[reply.id] = request.prompt.previous_id, (*said, *reply.pieces)
            self._items |= reply.items

    def whole(self, request: ModelRequest) -> Prompt:
        """With what its ids stand for. Tools and instructions do not carry over."""
        prompt = request.prompt
        if request.api != "responses":
            return prompt
        turns: dict[str, tuple[Piece, ...]] = {}
        previous = prompt.previous_id
        while previous in self._turns and previous not in turns:
            before, turns[previous] = self._turns[previous]
            previous = before
        opening, said = _opening_and_rest(request)
        pieces = chain(opening, *reversed(turns.values()), said)
        named = (self._items.get(x.call_id, x) if x.name == REFERENCE else x for x in pieces)
        return replace(prompt, pieces=tuple(named))


def _opening_and_rest(request: ModelRequest) -> tuple[tuple[Piece, ...], tuple[Piece, ...]]:
    pieces = request.prompt.pieces
    tools = next((i for i, x in enumerate(pieces) if x.kind != "tool"), len(pieces))
    end = tools + bool(request.json.get("instructions"))
    return pieces[:end], pieces[end:]


def in_context(prompt: Prompt) -> list[Piece]:
    """A deferred tool enters the context only where a later piece gives its name alone."""
    waiting = {x.name: x for x in prompt.pieces if x.deferred}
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


def segments(prompt: Prompt, count: Callable[[str], int]) -> list[Segment]:
    """One for each of `in_context`. Ids are no part of a key, since some clients make them up."""
    return [
        Segment((x.kind, x.name, x.text), tokens_of(x, count), x.cache_seconds)
        for x in in_context(prompt)
    ]


class Meter:
    """One account at the provider, with tare's tokenizer in place of the provider's."""

    def __init__(self) -> None:
        self._count = lru_cache(maxsize=1 << 14)(tokenizer().count)
        self._cache = PromptCache()
        self.held = Held()

    def usage(self, request: ModelRequest, reply: Reply, model: str = "") -> Usage:
        """Under the rules of `model`, if that is not the one that was asked for."""
        sent = segments(self.held.whole(request), self._count)
        self.held.keep(request, reply)
        written = sum(tokens_of(piece, self._count) for piece in reply.pieces)
        marks = request.api == "anthropic"
        return self._cache.send(model or request.model, sent, written, marks=marks)
