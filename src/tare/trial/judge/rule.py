"""The rule: two scores for each task, and the line that both must pass at a look."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from tare.statistics import Ratio, paired_ratio
from tare.trial.judge.result import Run, Verdict

FALSE_ALARMS = 0.05
LOOK_TAILS = tuple(NormalDist().cdf(-z) for z in (4.05, 2.86, 2.34, 2.02))
"""O'Brien and Fleming's lines for four looks, which together allow 5% false alarms."""
FEWEST_TASKS = 3
"""A verdict needs this many tasks. Two rounded costs can agree by luck, with no spread."""
_ROUNDING = 1e-9
"""Sums of equal costs can differ by this much, and would do so on every task alike."""


def plain_score(baseline: Sequence[Run], changed: Sequence[Run]) -> float | None:
    """The logarithm of changed / baseline in dollars on one task, failures included."""
    before, after = _mean_log_cost(baseline), _mean_log_cost(changed)
    return None if before is None or after is None else after - before


def _mean_log_cost(runs: Sequence[Run]) -> float | None:
    logs = [math.log(run.cost_usd) for run in runs if run.cost_usd]
    return math.fsum(logs) / len(logs) if logs else None


def forfeit_score(baseline: Sequence[Run], changed: Sequence[Run]) -> float | None:
    """The score by which giving up cannot win, on one task.

    Every repeat meets every repeat of the other arm, so the order of the runs does not matter.
    """
    solved_before, failed_before = _by_success(baseline)
    solved_after, failed_after = _by_success(changed)
    total = math.fsum(_forfeit(won, lost) for won in solved_before for lost in failed_after)
    total -= math.fsum(_forfeit(won, lost) for won in solved_after for lost in failed_before)
    meetings = len(baseline) * len(changed) - len(solved_before) * len(solved_after)
    if (both_solved := plain_score(solved_before, solved_after)) is not None:
        total += both_solved * len(solved_before) * len(solved_after)
        meetings = len(baseline) * len(changed)
    return total / meetings if meetings else None


def _by_success(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    return [run for run in runs if run.succeeded], [run for run in runs if not run.succeeded]


def _forfeit(solved: Run, failed: Run) -> float:
    """Score a task that only one arm solved.

    The arm that failed is charged the larger of the two costs, plus the cost of the other's
    solution.
    """
    if not (solved.cost_usd and failed.cost_usd):
        return math.log(2)  # the least that it could be: a lost cost must not hide a failure
    return math.log1p(max(solved.cost_usd, failed.cost_usd) / solved.cost_usd)


def looks(planned_pairs: int) -> dict[int, float]:
    """The number of pairs at each look, and the chance that its interval leaves on each side."""
    return {
        math.ceil(planned_pairs * quarter / len(LOOK_TAILS)): tail
        for quarter, tail in enumerate(LOOK_TAILS, 1)
    }


def single_look_tail(changed_arms: int) -> float:
    """Each interval's tail for finished runs, where the arms share the allowed false alarms."""
    return FALSE_ALARMS / 2 / max(1, changed_arms)


def interval(scores: Sequence[float], tail: float) -> Ratio | None:
    if len(scores) < FEWEST_TASKS:
        return Ratio(math.exp(math.fsum(scores) / len(scores))) if scores else None
    return paired_ratio(scores, tail)


def side(ratio: Ratio | None) -> Verdict:
    """What one score says by itself."""
    if ratio and ratio.below(1 - _ROUNDING):
        return "cheaper"
    return "dearer" if ratio and ratio.above(1 + _ROUNDING) else "unclear"


def verdict(plain: Sequence[float], forfeit: Sequence[float], tail: float) -> Verdict:
    """Cheaper or dearer only if both scores say so, and otherwise unclear."""
    said = side(interval(plain, tail))
    return said if said != "unclear" and said == side(interval(forfeit, tail)) else "unclear"
