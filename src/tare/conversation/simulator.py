"""What a provider would count and charge for a conversation, given only sizes and times.

A conversation is a list of steps. A change maps steps to other steps, `simulate` sends them through
the prompt cache, and `bill` prices the usage that comes out.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import msgspec
from msgspec.structs import replace

from tare.conversation.cache import EMPTY, HOUR, Prefix, PromptCache, rules_of
from tare.conversation.cost import Pricing, cost
from tare.conversation.record import Request, Usage


class ObservedCaching(msgspec.Struct, frozen=True, gc=False):
    """What the real cache did with a request, in a form that holds when the sizes change.

    A miss that began early in the context keeps its share. One near the end keeps its length.
    """

    fixed_share: float
    """The share of the fixed prompt that was read from the cache."""
    older_share: float
    """The same for the rest of what the request kept."""
    missed_tail: int
    """Negative if more was read than was kept, as when another session had sent the same."""
    unmarked: int
    """The tokens at the end that were neither read nor written."""
    hour_share: float | None
    """The share of the writes that was for an hour. None leaves that to the step's lifetime."""


HIT = ObservedCaching(1, 1, 0, 0, None)
"""All that the request kept was read from the cache."""
MISS = ObservedCaching(0, 0, 0, 0, None)
"""Nothing was read from the cache."""


class Step(msgspec.Struct, gc=False):
    """One request: the fixed prompt, then what is kept of the request before, then new text."""

    request: Request
    """It gives the model, the tier and the day of the price. Its own counts are not used."""
    fixed: int
    kept: int
    """The tokens that begin both this context and the one before. At least `fixed`."""
    context: int
    output: int
    lifetime: int | None = None
    """The seconds that its marks ask for, 0 for the provider's usual, or None if not cached."""
    at: float | None = None
    """When it started, in seconds. If that is unknown, nothing expires."""
    reports_writes: bool = True
    """False where the history counts all that was not read as plain input."""
    observed: ObservedCaching | None = None
    """What the real cache did. If that is None, the simulated cache and its clock decide."""
    compacted: bool = False
    """Whether a summary replaced the context just before."""
    times: float = 1
    """How many such requests are billed. A fraction is the chance of one."""


def simulate(steps: Sequence[Step]) -> Iterator[Usage]:
    """The usage of each step of one conversation, from an empty cache."""
    cache = PromptCache()
    fixed = whole = EMPTY
    for number, (step, following) in enumerate(zip_longest(steps, steps[1:])):
        if step.lifetime is None:
            yield Usage(step.context, 0, 0, step.output)
            continue
        if step.observed and (following is None or following.observed):
            whole = fixed  # nothing will ask the cache about this step, which halves the time
        else:
            if step.fixed != fixed.tokens:
                fixed = whole = EMPTY.then(step.fixed, step.fixed)
            whole, model = _grown(whole, step, number), step.request.model
            # A coding agent marks the end of its fixed prompt, and the end of each request.
            marked = (fixed, step.lifetime), (whole, step.lifetime)
            read, written, for_an_hour = cache.use(model, rules_of(model), marked, step.at)
        if step.observed:
            read, written, for_an_hour = _as_observed(step, step.observed)
        if not step.reports_writes:
            written = for_an_hour = 0
        yield Usage(step.context - read - written, written, read, step.output, for_an_hour)


def _grown(previous: Prefix, step: Step, number: int) -> Prefix:
    while previous.tokens > step.kept and previous.before:
        previous = previous.before
    added = step.context - previous.tokens
    return previous.then(number, added) if added else previous


def _as_observed(step: Step, seen: ObservedCaching) -> tuple[int, int, int]:
    older = seen.older_share * (step.kept - step.fixed) - seen.missed_tail
    read = min(step.context, round(seen.fixed_share * step.fixed + max(0, older)))
    written = max(0, step.context - read - seen.unmarked)
    if seen.hour_share is None:
        return read, written, written if (step.lifetime or 0) >= HOUR else 0
    return read, written, round(written * seen.hour_share)


def simulated_requests(steps: list[Step]) -> Iterator[Request]:
    for step, usage in zip(steps, simulate(steps), strict=True):
        yield replace(step.request, usage=usage)


def bill(steps: list[Step], pricing: Pricing) -> float:
    """Prices the steps in dollars. A request that was not billed or has no price adds nothing."""
    dollars = 0.0
    for step, usage in zip(steps, simulate(steps), strict=True):
        if step.request.billed and (rates := pricing(replace(step.request, usage=usage))):
            dollars += step.times * cost(usage, rates)
    return dollars


def scripted_steps(request: Request, turns: Iterable[tuple[int, int]]) -> list[Step]:
    """A conversation that only grows, and is cached. Each step is priced like `request`.

    A turn is the tokens that are new to the model, and those that it then writes.
    """
    steps: list[Step] = []
    kept = written_before = 0
    for new, written in turns:
        context = kept + written_before + new
        steps.append(Step(request, 0, kept, context, written, lifetime=0))
        kept, written_before = context, written
    return steps
