"""Where a conversation paid again for text that the provider had already cached."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from tare.conversation.cache import HOUR, MINUTE, CacheRules, rules_of
from tare.conversation.record import BreakCause, Request

SMALLEST_BREAK = 1024
"""Providers cache in blocks, so the last few tokens of a prefix are often not read."""
_SHORTEST_LIFETIME = 5 * MINUTE
_TRIM = 0.1
"""A context that shrank by more than this share of the missed tokens is a different context."""
_NEW_TEXT_BYTES = 4
_MISSES_OF_NO_CACHE = 3
"""A cache that needs no marks shows only by a read, and a miss or two may be chance."""


class CacheBreak(NamedTuple):
    at: int
    """The position of the request that paid."""
    kind: Literal["expired", "lost", "untimed", "off"]
    """`untimed` is one of the first two, and the clock cannot say which."""
    tokens: int
    """They follow what that request did read from the cache."""
    pause: float | None = None
    change: BreakCause | None = None


def cache_breaks(requests: Sequence[Request]) -> list[CacheBreak]:
    """A first request, a compaction and a rewind send new text, and so break nothing."""
    missed = list(_misses(requests))
    if not missed:
        return []
    pauses = _pauses(requests)
    uncached = not any(x.usage.cache_read or x.usage.cache_write for x in requests)
    found = []
    for at, tokens in missed:
        before, request, pause = requests[at - 1], requests[at], pauses[at]
        rules, change = rules_of(before.model), _change(before, request)
        if uncached and (rules.needs_marks or len(missed) >= _MISSES_OF_NO_CACHE):
            if _within(pause, rules.lifetime or _SHORTEST_LIFETIME) and not change:
                found.append(CacheBreak(at, "off", tokens, pause))
            continue
        if rules.needs_marks or rules.lifetime is None:
            cached = before.usage.cache_read + before.usage.cache_write
            tokens = min(tokens, cached - request.usage.cache_read)
        if tokens < SMALLEST_BREAK:
            continue
        shrank = before.usage.context - request.usage.context > _TRIM * tokens
        if shrank and not change:
            change = BreakCause.CUT
        lifetime = _lifetime(requests, at, rules)
        if pause is not None and lifetime and pause > lifetime:
            found.append(CacheBreak(at, "expired", tokens, pause, change))
        elif change is not BreakCause.CUT:
            timed = _within(pause, lifetime or _SHORTEST_LIFETIME)
            found.append(CacheBreak(at, "lost" if timed else "untimed", tokens, pause, change))
    return found


def _misses(requests: Sequence[Request]) -> Iterator[tuple[int, int]]:
    """Each request that did not read what it shares with the one before, and by how much."""
    earlier = 0
    for at, request in enumerate(requests):
        usage = request.usage
        shared, earlier = earlier, usage.context
        if shared - usage.cache_read < SMALLEST_BREAK or request.compacted:
            continue
        if earlier < shared or request.change is BreakCause.CUT:
            new = sum(part.size for part in request.added) // _NEW_TEXT_BYTES
            shared = min(shared, earlier - new)
        enough = shared >= rules_of(requests[at - 1].model).smallest
        if enough and shared - usage.cache_read >= SMALLEST_BREAK:
            yield at, shared - usage.cache_read


def _change(before: Request, request: Request) -> BreakCause | None:
    if request.change is BreakCause.CUT:
        return BreakCause.CUT
    if request.model != before.model:
        return BreakCause.MODEL
    return request.change or (BreakCause.TIER if request.tier != before.tier else None)


def _within(pause: float | None, seconds: int) -> bool:
    return pause is not None and pause <= seconds


def _lifetime(requests: Sequence[Request], at: int, rules: CacheRules) -> int | None:
    """What the latest write before `at` paid for."""
    for earlier in range(at - 1, -1, -1):
        if (usage := requests[earlier].usage).cache_write:
            return HOUR if usage.cache_write_1h else rules.lifetime
        if not rules.needs_marks:
            break
    return rules.lifetime


def _pauses(requests: Sequence[Request]) -> list[float | None]:
    """The seconds before each request. Of two times that are out of order, neither is trusted."""
    times = [x.time.timestamp() if x.time else None for x in requests]
    latest = accumulate((-math.inf if x is None else x for x in times), max)
    earliest = list(accumulate((math.inf if x is None else x for x in reversed(times)), min))
    trusted = [
        time if time == high == low else None
        for time, high, low in zip(times, latest, reversed(earliest), strict=True)
    ]
    return [
        None if start is None or end is None else end - start
        for start, end in zip([None, *trusted], trusted, strict=False)
    ]
