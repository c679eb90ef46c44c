"""How many tokens the provider would count for a request: its recorded count, moved by the change.

The constants were fitted on about 1,600 real requests. docs/replay.md gives their error.
"""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tare.gateway import Piece, Prompt
from tare.gateway.metering import in_context, tokens_of
from tare.replay.steps import OriginalExchange, content

PART_TOKENS = 4
"""What a provider wraps around each message, block or tool."""
LEAST_TRUSTED = 1 / 3
"""A count below this share of the estimate is a server's placeholder, and no anchor."""


class CountingRules(NamedTuple):
    """How a provider's count differs from that of the o200k tokenizer."""

    text: float
    """The provider's tokens for each token of o200k's."""
    tool_text: float
    """The same in a tool's definition, which providers spell out in their own ways."""
    call: int
    """The tokens that it adds around each call of a tool."""
    having_tools: int
    """The instructions that the provider adds if there is any tool."""


_CLAUDE = CountingRules(text=1.1, tool_text=1.1, call=45, having_tools=500)
_NEWER_CLAUDE = _CLAUDE._replace(text=1.4, tool_text=1.4)
_OTHER = CountingRules(text=1, tool_text=0.7, call=8, having_tools=0)
_FROM_OPUS_4_7 = re.compile(r"opus-4.[7-9]\b|claude-[a-z]+-[5-9]\b")


@cache
def counting_rules_of(model: str) -> CountingRules:
    if _FROM_OPUS_4_7.search(model.lower()):
        return _NEWER_CLAUDE
    return _CLAUDE if "claude" in model.lower() else _OTHER


class SizedPrompt(NamedTuple):
    """All that the model reads in one request, with the tokens of each piece."""

    pieces: tuple[Piece, ...]
    sizes: Sequence[int]
    """In tokens, one for each piece."""
    unexplained: int = 0
    """What the provider counted and no text explains, such as the results of its web search."""

    def by_piece(self) -> Iterator[tuple[Piece, int]]:
        return zip(self.pieces, self.sizes, strict=True)

    @property
    def total(self) -> int:
        return self.unexplained + sum(self.sizes)


class Estimator:
    """Estimates the provider's count of a prompt, piece by piece."""

    def __init__(self, count: Callable[[str], int]) -> None:
        self._count = cache(count)

    def tokens(self, piece: Piece) -> int:
        """A piece's tokens by the tokenizer alone, with nothing added for the provider."""
        return tokens_of(piece, self._count)

    def anchored(self, prompt: Prompt, original: OriginalExchange) -> SizedPrompt:
        """Estimate `prompt` as the provider's recorded count, plus the estimate of what changed."""
        new = self.unanchored(prompt, original)
        if not (original.reply and original.reply.usage):
            return new
        unchanged = prompt.pieces == original.asked.prompt.pieces
        old = new if unchanged else self.unanchored(original.asked.prompt, original)
        counted = original.reply.usage.context
        in_text = sum(x for piece, x in old.by_piece() if piece.kind != "media")
        if counted < LEAST_TRUSTED * in_text:
            return new
        if counted >= old.total:
            return new._replace(unexplained=counted - old.total)
        return _shrunk(new, old, counted / old.total)

    def unanchored(self, prompt: Prompt, original: OriginalExchange) -> SizedPrompt:
        """Estimate `prompt` from its text alone.

        The recorded model's rules always apply, so that a change of model leaves the counts as they
        were.
        """
        reply = original.reply
        counting = counting_rules_of(
            f"{original.asked.prompt.model} {reply.model if reply else ''}"
        )
        pieces = read_by_model(prompt, original)
        sizes = array("q", (self._size(piece, counting) for piece in pieces))
        if pieces and pieces[0].kind == "tool":
            sizes[0] += counting.having_tools
        return SizedPrompt(pieces, sizes)

    def _size(self, piece: Piece, counting: CountingRules) -> int:
        if piece.kind == "media":
            return self.tokens(piece)
        factor = counting.tool_text if piece.kind == "tool" else counting.text
        around = PART_TOKENS + (counting.call if piece.kind == "call" else 0)
        name = self._count(piece.name) if piece.kind == "result" else 0  # Gemini repeats it
        return round(factor * (self.tokens(piece) + name)) + around


def read_by_model(prompt: Prompt, original: OriginalExchange) -> tuple[Piece, ...]:
    """The pieces that the model read. A deferred tool that it called must have been loaded."""
    if not any(piece.deferred for piece in prompt.pieces):
        return prompt.pieces
    pieces = in_context(prompt)
    said = (*prompt.pieces, *(original.reply.pieces if original.reply else ()))
    unseen = {x.name for x in said if x.kind == "call"} - {x.name for x in pieces if x.deferred}
    called = (x for x in prompt.pieces if x.deferred and x.name in unseen)
    return *pieces, *(replace(x, cache_seconds=0) for x in called)


def _shrunk(new: SizedPrompt, old: SizedPrompt, share: float) -> SizedPrompt:
    """Scale the old pieces down, where the provider counted only `share` of their estimate.

    New text makes up for the old text that it replaces, so that the total moves by the estimate.
    """
    had, has = set(map(content, old.pieces)), set(map(content, new.pieces))
    removed = sum(x for piece, x in old.by_piece() if content(piece) not in has)
    is_old = [content(piece) in had for piece in new.pieces]
    added = sum(x for known, x in zip(is_old, new.sizes, strict=True) if not known)
    of_new = max(share, 1 - (1 - share) * removed / added) if added else share
    exact = (x * (share if known else of_new) for known, x in zip(is_old, new.sizes, strict=True))
    ends = map(round, accumulate(exact, initial=0.0))
    return SizedPrompt(new.pieces, array("q", (end - start for start, end in pairwise(ends))))
