"""The providers' prompt caches: their rules, and what they would read and write."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from tare.conversation.record import Usage

MINUTE, HOUR = 60, 3600
LOOKBACK_SEGMENTS = 20
"""How far before a mark Anthropic looks for an earlier entry."""


class CacheRules(NamedTuple):
    smallest: int
    """The shortest prefix that is cached, in tokens."""
    lifetime: int | None
    """The seconds for which an unused entry is promised to last, or None if there is no promise."""
    needs_marks: bool = False
    """Only what the client marks is cached, and a mark may ask for an hour."""
    bills_writes: bool = False


_CLAUDE = CacheRules(1024, 5 * MINUTE, needs_marks=True, bills_writes=True)
_RULES = {
    r"(opus-4.[56]|haiku-4.5)\b": _CLAUDE._replace(smallest=4096),
    r"opus-4.7\b|claude-3.(5-)?haiku": _CLAUDE._replace(smallest=2048),
    r"claude-((opus|fable|mythos)-5|(sonnet|haiku)-5.[5-9]\b)": _CLAUDE._replace(smallest=512),
    r"claude": _CLAUDE,
    r"gpt-(5.[6-9]|6)\b": CacheRules(1024, 30 * MINUTE, bills_writes=True),
    r"gpt-|codex|\bo\d\b": CacheRules(1024, 5 * MINUTE),
    r"gemini-2": CacheRules(2048, None),
    r"gemini": CacheRules(4096, None),
}


@cache
def rules_of(model: str, *, marks: bool = False) -> CacheRules:
    """An unknown model gets the commonest rules, and with `marks` those of an API that has them."""
    unknown = CacheRules(1024, None, needs_marks=marks, bills_writes=marks)
    return next((x for name, x in _RULES.items() if re.search(name, model.lower())), unknown)


class Segment(NamedTuple):
    """A tool, a block of the system prompt or a block of a message, in the order of the prefix."""

    key: Hashable
    """Equal for equal content."""
    tokens: int
    mark: int = 0
    """The lifetime, in seconds, that the client asked for up to here."""


class PromptCache:
    """One account's cache. It has no clock, so nothing in it expires."""

    def __init__(self) -> None:
        self._entries: set[int] = set()

    def send(
        self, model: str, segments: Sequence[Segment], output: int = 0, *, marks: bool = False
    ) -> Usage:
        """The usage that the provider would report. `marks` is as for `rules_of`."""
        rules = rules_of(model, marks=marks)
        ends = list(accumulate(segment.tokens for segment in segments))
        keys = list(accumulate(segments, lambda key, x: hash((key, x.key)), initial=hash(model)))
        stored = [
            at
            for at, segment in enumerate(segments)
            if ends[at] >= rules.smallest and (segment.mark or not rules.needs_marks)
        ]
        back = LOOKBACK_SEGMENTS if rules.needs_marks else 1
        tried = (at for last in stored for at in range(max(0, last + 1 - back), last + 1))
        read = max((ends[at] for at in tried if keys[at + 1] in self._entries), default=0)
        self._entries.update(keys[at + 1] for at in stored)
        kept = ends[stored[-1]] if stored and rules.bills_writes else read
        for_an_hour = max([read, *(ends[at] for at in stored if segments[at].mark >= HOUR)])
        context = ends[-1] if ends else 0
        return Usage(context - kept, kept - read, read, output, min(kept, for_an_hour) - read)


def growing(model: str, turns: Sequence[tuple[int, int]], *, cached: bool) -> Iterator[Usage]:
    """The usage of a conversation that only grows, and is marked at its end.

    Each turn is the tokens that are new to the model, and those that it then writes.
    """
    rules = rules_of(model, marks=True)
    context = read = 0
    for new, written in turns:
        context += new
        kept = context if cached and context >= rules.smallest else 0
        write = kept - read if rules.bills_writes else 0
        yield Usage(context - read - write, write, read, written)
        context, read = context + written, kept
