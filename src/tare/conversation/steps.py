"""From a recorded conversation to the simulator's steps, anchored on what was really paid."""

import math
from collections.abc import Sequence
from itertools import accumulate

from tare.conversation.attribution import fixed_prompt_tokens
from tare.conversation.cache import HOUR
from tare.conversation.record import BYTES_A_TOKEN, BreakCause, Conversation, Request, Usage
from tare.conversation.simulator import ObservedCaching, Step


def steps_of(conversation: Conversation, largest_fixed: int | None = None) -> list[Step]:
    """One step for each request. Simulated as they are, they give back the real counts.

    A resumed conversation begins with old text that looks like fixed prompt, so a caller that
    knows the host's usual size can give `largest_fixed`.
    """
    requests = conversation.requests
    if not requests:
        return []
    prompt = round(fixed_prompt_tokens(requests[0]))
    prompt = prompt if largest_fixed is None else min(prompt, largest_fixed)
    writes = any(x.usage.cache_write for x in requests)
    cached = writes or any(x.usage.cache_read for x in requests)
    lifetime = 0 if cached else None
    steps: list[Step] = []
    previous = 0
    for request, at in zip(requests, start_times(requests), strict=True):
        usage = request.usage
        context = usage.context
        fixed = min(prompt, context)
        kept = max(fixed, _kept(request, context, previous))
        if usage.cache_write:
            lifetime = HOUR if usage.cache_write_1h else 0
        seen = _observed(usage, fixed, kept)
        step = Step(request, fixed, kept, context, usage.output, lifetime, at, writes, seen)
        step.compacted = request.compacted and bool(steps)
        steps.append(step)
        previous = context
    return steps


def _kept(request: Request, context: int, previous: int) -> int:
    """Estimates how much of the previous context this request still begins with."""
    if request.compacted:
        return 0
    if context >= previous and request.change is not BreakCause.CUT:
        return previous
    new = sum(part.size for part in request.added) // BYTES_A_TOKEN
    return min(previous, context - new)


def _observed(usage: Usage, fixed: int, kept: int) -> ObservedCaching:
    read = usage.cache_read
    hour_share = usage.cache_write_1h / usage.cache_write if usage.cache_write else None
    if read < fixed:
        return ObservedCaching(read / fixed, 0, 0, usage.input, hour_share)
    if read - fixed < kept - read:
        return ObservedCaching(1, (read - fixed) / (kept - fixed), 0, usage.input, hour_share)
    return ObservedCaching(1, 1, kept - read, usage.input, hour_share)


def start_times(requests: Sequence[Request]) -> list[float | None]:
    """Gives each request's start in seconds. Of two that are out of order, neither is trusted."""
    times = [_start(request) for request in requests]
    latest = accumulate((-math.inf if x is None else x for x in times), max)
    earliest = list(accumulate((math.inf if x is None else x for x in reversed(times)), min))
    return [
        time if time == high == low else None
        for time, high, low in zip(times, latest, reversed(earliest), strict=True)
    ]


def _start(request: Request) -> float | None:
    started, answered = request.started, request.time
    if started and answered and started <= answered:
        return started.timestamp()
    return answered.timestamp() if answered else None
