"""Where a conversation paid again for text that the provider had already cached."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tare.conversation.cache import MINUTE, rules_of
from tare.conversation.record import BreakCause, Conversation, Request
from tare.conversation.simulator import Step, simulate
from tare.conversation.steps import steps_of

SMALLEST_BREAK_TOKENS = 1024
"""Providers cache in blocks, so a smaller shortfall is only the end of a prefix left unread."""
_SHORTEST_LIFETIME = 5 * MINUTE
"""Where a provider promises no lifetime, a miss after a shorter pause is taken as no expiry."""
_TRIMMED_SHARE = 0.1
"""A context that shrank by more than this share of the missed tokens is a different context."""
_MISSES_OF_NO_CACHE = 3
"""A cache that needs no marks shows only by a read, and a miss or two may be chance."""


class CacheBreak(NamedTuple):
    """A request that paid again for text which the request before had sent."""

    at: int
    """The position of the request that paid."""
    kind: Literal["expired", "lost", "untimed", "off"]
    """`untimed` means expired or lost, where the recorded times cannot say which."""
    tokens: int
    """How many were paid for again. They follow those that the request did read from the cache."""
    pause: float | None = None
    """The seconds from the start of the request before to the start of this one."""
    change: BreakCause | None = None


def cache_breaks(requests: Sequence[Request]) -> list[CacheBreak]:
    """Finds the breaks. A first request, a compaction and a rewind send new text, so are none."""
    steps = steps_of(Conversation("", list(requests)), largest_fixed=0)
    missed = [at for at in range(1, len(steps)) if _missed(steps[at - 1], steps[at])]
    found = (_classify(steps[at - 1], steps[at], at, len(missed)) for at in missed)
    return [x for x in found if x]


def _missed(before: Step, step: Step) -> bool:
    if step.kept - step.request.usage.cache_read < SMALLEST_BREAK_TOKENS or step.request.compacted:
        return False
    return step.kept >= rules_of(before.request.model).smallest


def _classify(before: Step, step: Step, at: int, misses: int) -> CacheBreak | None:
    rules, change = rules_of(before.request.model), _change(before.request, step.request)
    read = step.request.usage.cache_read
    tokens = step.kept - read
    pause = None if before.at is None or step.at is None else step.at - before.at
    promised = None if rules.may_end_early else before.lifetime or rules.lifetime
    in_time = pause is not None and pause <= (promised or _SHORTEST_LIFETIME)
    if step.lifetime is None and (rules.needs_marks or misses >= _MISSES_OF_NO_CACHE):
        return CacheBreak(at, "off", tokens, pause) if in_time and not change else None
    if rules.needs_marks or rules.lifetime is None:
        cached = before.request.usage.cache_read + before.request.usage.cache_write
        tokens = min(tokens, cached - read)
    if tokens < SMALLEST_BREAK_TOKENS:
        return None
    if before.context - step.context > _TRIMMED_SHARE * tokens and not change:
        change = BreakCause.CUT
    if has_expired(before, step):
        return CacheBreak(at, "expired", tokens, pause, change)
    if change is BreakCause.CUT:
        return None
    is_lost = in_time or step.request.miss_reason is not None
    return CacheBreak(at, "lost" if is_lost else "untimed", tokens, pause, change)


def has_expired(before: Step, step: Step) -> bool:
    """Whether the cache would no longer hold `before`, were it sent again when `step` was."""
    first = replace(before, observed=None, lifetime=before.lifetime or 0)
    _, again = simulate([first, replace(first, kept=first.context, at=step.at)])
    return not again.cache_read


def _change(before: Request, request: Request) -> BreakCause | None:
    """Names what changed between two requests that could have broken the cache."""
    if request.change is BreakCause.CUT:
        return BreakCause.CUT
    # A rewind changes the messages too, so that reason leaves the question open.
    if request.miss_reason not in (None, BreakCause.MESSAGES):
        return request.miss_reason
    if request.model != before.model:
        return BreakCause.MODEL
    return request.change or (BreakCause.TIER if request.tier != before.tier else None)
