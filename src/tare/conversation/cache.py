"""The providers' prompt caches: their rules, and what they would read and write."""

import math
import re
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

import msgspec

from tare.conversation.record import Usage

MINUTE, HOUR, DAY = 60, 3600, 86_400
LOOKBACK_PLACES = 20
"""How far before a mark Anthropic looks for an earlier entry."""
MOST_MARKS = 4
"""Anthropic refuses a request with more. OpenAI writes only the latest four."""


class CacheRules(NamedTuple):
    """How one provider's prompt cache behaves for a model."""

    smallest: int
    """The shortest prefix that is cached, in tokens."""
    lifetime: int | None
    """The seconds for which an unused entry lasts, or None if the provider does not say."""
    needs_marks: bool = False
    """Only what the client marks is cached, and a mark may ask for an hour."""
    bills_writes: bool = False
    marks_its_end: bool = False
    """Only marked prefixes are cached, but the provider marks the end of a request by itself."""
    may_end_early: bool = False
    """The lifetime is only the longest that an entry is kept."""


_CLAUDE = CacheRules(1024, 5 * MINUTE, needs_marks=True, bills_writes=True)
_RULES = {
    r"(opus-4.[56]|haiku-4.5)\b": _CLAUDE._replace(smallest=4096),
    r"opus-4.7\b|claude-3.(5-)?haiku": _CLAUDE._replace(smallest=2048),
    r"claude-((opus|fable|mythos)-5|(sonnet|haiku)-5.[5-9]\b)": _CLAUDE._replace(smallest=512),
    r"claude": _CLAUDE,
    r"gpt-(5\.[6-9]|6)\b": CacheRules(1024, 30 * MINUTE, bills_writes=True, marks_its_end=True),
    r"gpt-(5|4\.1)\b|codex": CacheRules(1024, DAY, may_end_early=True),
    r"gpt-|\bo\d\b": CacheRules(1024, 5 * MINUTE),
    r"gemini-2": CacheRules(2048, None),
    r"gemini": CacheRules(4096, None),
}
"""Each provider's documented rules, by a pattern for the model's name. The first match holds."""


@cache
def rules_of(model: str, *, marks: bool = False) -> CacheRules:
    """Gives the rules of a model's cache.

    An unknown model gets the commonest rules. `marks` says that its API has cache marks.
    """
    unknown = CacheRules(1024, None, needs_marks=marks, bills_writes=marks)
    return next((x for name, x in _RULES.items() if re.search(name, model.lower())), unknown)


class Segment(NamedTuple):
    """A tool, a block of the system prompt or a block of a message, in the order of the prefix."""

    key: Hashable
    """Segments with the same content have the same key."""
    tokens: int
    mark: int = 0
    """The lifetime, in seconds, that the client asked for up to here."""
    run: str = ""
    """Neighbours with the same value, such as parallel calls, are one place in the look-back."""


class Prefix(msgspec.Struct, gc=False):
    """The start of a request, up to the end of one segment. It is what a cache entry holds."""

    key: int
    """Two prefixes have the same key only if all their segments are the same."""
    tokens: int
    place: int
    """Its position, as Anthropic's look-back counts positions."""
    before: "Prefix | None"

    def then(self, key: Hashable, tokens: int, places: int = 1) -> "Prefix":
        """Gives this prefix with one more segment."""
        return Prefix(hash((self.key, key)), self.tokens + tokens, self.place + places, self)


EMPTY = Prefix(0, 0, 0, None)
"""The prefix that every request begins with."""


class PromptCache:
    """One account's cache. An entry lives from the start of the request that last used it."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, int], tuple[float, float]] = {}
        """By model and prefix: when it expires, and the lifetime that a read renews."""

    def send(
        self,
        model: str,
        segments: Sequence[Segment],
        output: int = 0,
        *,
        marks: bool = False,
        at: float | None = None,
        partition: Hashable = "",
        implicit_mark: bool = True,
    ) -> Usage:
        """The usage that the provider would report for one request.

        `marks` is as for `rules_of`. `at` is when the request started, in seconds; without it,
        nothing expires. Requests share entries only within a `partition`. `implicit_mark` is
        false if the client told the provider not to mark the request's end.
        """
        rules = rules_of(model, marks=marks)
        caches_everything = not (rules.needs_marks or rules.marks_its_end)
        prefix, run = EMPTY.then(partition, 0), ""
        to_store = []
        for segment in segments:
            in_one_run = bool(run) and segment.run == run
            prefix = prefix.then(segment.key, segment.tokens, places=0 if in_one_run else 1)
            run = segment.run
            if segment.mark or caches_everything:
                to_store.append((prefix, segment.mark))
        if rules.marks_its_end:
            if implicit_mark and segments and not segments[-1].mark:
                to_store.append((prefix, 0))
            del to_store[:-MOST_MARKS]
        read, written, for_an_hour = self.use(model, rules, to_store, at)
        return Usage(prefix.tokens - read - written, written, read, output, for_an_hour)

    def use(
        self,
        model: str,
        rules: CacheRules,
        to_store: Sequence[tuple[Prefix, int]],
        at: float | None,
    ) -> tuple[int, int, int]:
        """Reads the longest live prefix, and stores those given, each with its mark's lifetime.

        Gives the tokens read, those billed as written, and the part of them kept for an hour.
        """
        read = end = hour_end = 0
        for prefix, _ in reversed(to_store):
            if prefix.tokens > read:
                read = self._read(model, rules, prefix, read, at) or read
        for prefix, mark in to_store:
            if prefix.tokens < rules.smallest:
                continue
            lifetime = mark or rules.lifetime or math.inf
            if rules.marks_its_end:  # no mark there asks for less than the usual lifetime
                lifetime = max(lifetime, rules.lifetime or 0)
            expires = math.inf if at is None else at + lifetime
            self._entries[model, prefix.key] = expires, lifetime
            end = prefix.tokens
            hour_end = end if mark >= HOUR else hour_end
        if not rules.bills_writes:
            return read, 0, 0
        return read, end - read, max(0, hour_end - read)

    def _read(
        self, model: str, rules: CacheRules, mark: Prefix, longer_than: int, at: float | None
    ) -> int:
        """The longest live entry that the provider would find from a mark, or 0."""
        first_place = mark.place - LOOKBACK_PLACES if rules.needs_marks else 0
        prefix: Prefix | None = mark
        while prefix and prefix.place > first_place and prefix.tokens > longer_than:
            if entry := self._entries.get((model, prefix.key)):
                expires, lifetime = entry
                if at is None:
                    return prefix.tokens
                if at <= expires:
                    self._entries[model, prefix.key] = max(expires, at + lifetime), lifetime
                    return prefix.tokens
            if not (rules.needs_marks or rules.marks_its_end or prefix is mark):
                break  # this cache stores every prefix, so each earlier one has its own turn
            prefix = prefix.before
        return 0
