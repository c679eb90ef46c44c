"""`compact-at`: the agent summarises its conversation whenever the context would pass a size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean, median, quantiles
from typing import NamedTuple, Self

from msgspec.structs import replace

from tare.conversation import BYTES_A_TOKEN, Kind
from tare.conversation.simulator import HIT, MISS, Step
from tare.whatifs.change import Case, Change, Stage
from tare.whatifs.history import AgentHistory, Timeline

FEWEST_COMPACTIONS = 5
"""A history with fewer compactions gets the sizes below, which are typical of other teams."""
_USUAL_KEPT, _LARGE_KEPT, _USUAL_SUMMARY = 14_000, 20_000, 3_500
"""The tokens that a compaction usually keeps, that it keeps at worst, and of its summary."""
_REREADING_STEPS = 20
"""Real conversations grew faster than usual for about so many requests after a compaction."""


class Recovery(NamedTuple):
    """What a compaction is assumed to cost, beyond the summary's own text."""

    summary_multiple: float
    """The summary request's output, as a multiple of that text: the model also thinks."""
    reread_tokens: int
    extra_steps: int


RECOVERY = {
    Case.BEST: Recovery(1.0, 5_000, 0),
    Case.LIKELY: Recovery(1.5, 10_000, 2),
    Case.WORST: Recovery(2.5, 20_000, 5),
}
"""A history cannot show what a new compaction would cost, so each case assumes its own."""


@dataclass(frozen=True)
class CompactionSizes:
    """What one history says about its compactions and its usual step, in tokens."""

    compactions: int
    kept: int
    """What a context holds after a compaction, with the summary but not the fixed prompt."""
    kept_at_worst: int
    summary: int
    step_growth: int
    step_output: int
    summary_is_cached: bool

    @classmethod
    def of(cls, history: AgentHistory) -> Self:
        steps = history.steps
        after = [step for step in steps if step.compacted]
        kept, large, summary = _USUAL_KEPT, _LARGE_KEPT, _USUAL_SUMMARY
        if len(after) >= FEWEST_COMPACTIONS:
            _, kept, large = map(round, quantiles([x.context - x.fixed for x in after]))
            parts = (part for step in after for part in step.request.added)
            if sizes := [part.size for part in parts if part.source.kind is Kind.SUMMARY]:
                summary = round(median(sizes) / BYTES_A_TOKEN)
        growth = [step.context - step.kept for step in steps if not step.compacted]
        return cls(
            compactions=len(after),
            kept=kept,
            kept_at_worst=large,
            summary=summary,
            step_growth=sum(growth) // max(1, len(growth)),
            step_output=round(mean(step.output for step in steps)) if steps else 0,
            summary_is_cached=history.agent.caches_its_summary_request,
        )


@dataclass(frozen=True)
class CompactAt(Change):
    """The what-if that compacts each conversation when its context would pass `window` tokens."""

    window: int
    sizes: CompactionSizes
    extra_steps: int | None = None
    """The extra steps after each compaction, in place of the number that the case assumes."""
    keeps_real: bool = True
    """Whether a real compaction stays if the context still reaches it.

    The model's window, or the user, called for it. Without it, only the growth is kept.
    """
    stage = Stage.CONTEXT

    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        passes_window = any(step.context > self.window for step in steps)
        loses_real = not self.keeps_real and any(step.compacted for step in steps)
        if timeline.is_aside or not (passes_window or loses_real):
            return steps
        return list(self._steps(steps, case))

    def unrecorded(self, timeline: Timeline, case: Case) -> list[Step]:
        pairs = pairwise(timeline.steps)
        return [self._real_summary(before, step, case) for before, step in pairs if step.compacted]

    def _steps(self, real_steps: list[Step], case: Case) -> Iterator[Step]:
        recovery = RECOVERY[case]
        kept_after = self.sizes.kept_at_worst if case is Case.WORST else self.sizes.kept
        before: Step | None = None
        size = 0  # of the simulated context
        reread = reread_until = 0  # real re-reading that a compaction no longer calls for
        for at, real in enumerate(real_steps):
            step, as_real = real, before is None or size == before.context
            if before and real.compacted:
                if as_real and self.keeps_real:
                    yield self._real_summary(before, real, case)
                else:
                    grown = size + self.sizes.step_growth
                    step = replace(real, kept=size, context=grown, observed=None, compacted=False)
                    reread, reread_until = recovery.reread_tokens, at + _REREADING_STEPS
            elif before and not as_real:
                growth = real.context - real.kept
                # At most half of any step's growth is taken for re-reading.
                spared = min(reread, growth // 2) if at <= reread_until else 0
                reread -= spared
                kept = size - (before.context - real.kept)
                if kept < size:  # a rewind cannot take the summary back
                    kept = max(kept, real.fixed, min(size, real.kept, real.fixed + kept_after))
                step = replace(real, kept=kept, context=kept + growth - spared)
            if step.context > self.window and step.context > step.fixed + kept_after:
                *added, step = self._compaction(step, kept_after, case)
                yield from added
            yield step
            before, size = real, step.context

    def _compaction(self, step: Step, kept: int, case: Case) -> Iterator[Step]:
        """Yields the summary's request, the step in its new short context, and the extra steps."""
        recovery = RECOVERY[case]
        yield self._summary(step, case)
        context = step.fixed + kept + recovery.reread_tokens
        after = replace(step, kept=step.fixed, context=context, observed=None, compacted=True)
        yield after
        extra = recovery.extra_steps if self.extra_steps is None else self.extra_steps
        yield replace(
            after, kept=context, output=self.sizes.step_output, compacted=False, times=extra
        )

    def _real_summary(self, before: Step, after: Step, case: Case) -> Step:
        context = before.context + self.sizes.step_growth
        whole = replace(after, fixed=before.fixed, kept=before.context, context=context)
        return self._summary(replace(whole, observed=HIT), case)

    def _summary(self, step: Step, case: Case) -> Step:
        cached = self.sizes.summary_is_cached or case is Case.BEST
        return replace(
            step,
            output=round(self.sizes.summary * RECOVERY[case].summary_multiple),
            observed=step.observed if cached else MISS,
            compacted=False,
            times=1,
        )


def count_compactions(history: AgentHistory, change: CompactAt, case: Case = Case.LIKELY) -> int:
    """Counts the compactions that the history would have had, with the real ones that stay."""
    changed = (change.apply(x, x.steps, case) for x in history.timelines if not x.is_aside)
    return sum(step.compacted and step.request.billed for steps in changed for step in steps)
