"""`cache`: Anthropic's cache keeps an entry for five minutes, or for an hour at a higher price."""

from dataclasses import dataclass

from msgspec.structs import replace

from tare.conversation.breaks import has_expired
from tare.conversation.cache import HOUR, MINUTE, rules_of
from tare.conversation.simulator import HIT, ObservedCaching, Step
from tare.whatifs.change import Case, Change, Stage
from tare.whatifs.history import AgentHistory, Timeline

SECONDS = {"5m": 5 * MINUTE, "1h": HOUR}
_SHORT_AT_WORST = 240
"""In the worst case, five minutes' cache lasts only this many seconds.

A transcript's times are the client's, so a pause may have been longer at the provider.
"""
_HOUR_MISSES_AT_WORST = 0.11
"""The share of real pauses of 5 to 60 minutes after which the one-hour cache missed anyway."""


@dataclass(frozen=True)
class CacheLifetime(Change):
    """The what-if that gives Claude's cache the other of its two lifetimes."""

    seconds: int
    with_subagents: bool = True
    stage = Stage.PRICES

    def priced_as(self, case: Case) -> Case:
        return case if case is Case.WORST else Case.LIKELY

    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        left_out = timeline.conversation.subagent and not self.with_subagents
        if left_out or not any(map(self._is_changed, steps)):
            return steps
        return [
            self._step(before, step, case)
            for before, step in zip([None, *steps], steps, strict=False)
        ]

    def _is_changed(self, step: Step) -> bool:
        if step.lifetime is None or not rules_of(step.request.model).needs_marks:
            return False
        return (step.lifetime >= HOUR) != (self.seconds >= HOUR)

    def _step(self, before: Step | None, step: Step, case: Case) -> Step:
        at_worst, seen = case is Case.WORST, step.observed
        if before is None:
            # Another session's entry may have served it, and a short one may not have lasted.
            if at_worst and self.seconds < HOUR and self._is_changed(step):
                seen = None
        elif self._is_changed(before):
            after_pause = self._shorter if self.seconds < HOUR else self._longer
            seen = after_pause(before, step, at_worst)
        if not self._is_changed(step):
            return step if seen is step.observed else replace(step, observed=seen)
        if seen and seen.hour_share is not None:
            seen = replace(seen, hour_share=None)
        return replace(step, lifetime=self.seconds, observed=seen)

    def _shorter(self, before: Step, step: Step, at_worst: bool) -> ObservedCaching | None:
        """Says what the cache would have done after this pause, with five minutes."""
        if before.at is None or step.at is None:
            expired = at_worst
        elif step.at - before.at <= _SHORT_AT_WORST:
            expired = False
        else:
            lifetime = _SHORT_AT_WORST if at_worst else self.seconds
            expired = has_expired(replace(before, lifetime=lifetime), step)
        return (
            replace(step.observed or HIT, fixed_share=0, older_share=0, missed_tail=0)
            if expired
            else step.observed
        )

    def _longer(self, before: Step, step: Step, at_worst: bool) -> ObservedCaching | None:
        """Says what the cache would have done after this pause, with an hour."""
        seen = step.observed
        if not seen or seen.older_share == 1 or not has_expired(before, step):
            return seen
        if has_expired(replace(before, lifetime=self.seconds), step) or _has_another_cause(
            before, step
        ):
            return seen
        missed = _HOUR_MISSES_AT_WORST if at_worst else 0
        return replace(
            seen,
            fixed_share=1 - missed * (1 - seen.fixed_share),
            older_share=1 - missed * (1 - seen.older_share),
        )


def _has_another_cause(before: Step, step: Step) -> bool:
    """Whether the request would have missed the cache without the pause too."""
    earlier, request = before.request, step.request
    switched = (earlier.model, earlier.tier) != (request.model, request.tier)
    return bool(switched or request.change or request.miss_reason)


def why_unknown(history: AgentHistory) -> str:
    """Says why the history cannot price another lifetime, or nothing if it can."""
    steps = [x for x in history.steps if rules_of(x.request.model).needs_marks]
    if not steps:
        return "Only Claude's cache has a choice of five minutes or an hour."
    if 2 * sum(x.at is None for x in steps) > len(steps):
        return "These transcripts do not record when the requests were made."
    by_model = {x.request.model: x.request for x in steps}
    # With no price of its own, an hour's write is given that of a short one.
    for request in by_model.values():
        if not (rates := history.pricing(request)) or rates.cache_write_1h == rates.cache_write:
            return f"{request.model} has no price for the hour: give cache_write_1h with --prices."
    return ""
