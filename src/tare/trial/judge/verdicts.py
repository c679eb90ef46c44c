"""From runs to a result: pairing them by task, and choosing the look that applies."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from tare.prices import Price
from tare.statistics import Ratio
from tare.trial.judge import rule
from tare.trial.judge.result import (
    BASELINE,
    ArmResult,
    Change,
    Ending,
    Run,
    TaskPair,
    Totals,
    TrialResult,
)

RunsByTask = Mapping[str, Sequence[Run]]


def judge(
    runs: Sequence[Run],
    *,
    baseline: str = BASELINE,
    arms: Sequence[str] = (),
    planned_pairs: int | None = None,
    ending: Ending = "complete",
    spent_usd: float = 0.0,
    max_cost_usd: float | None = None,
    agent: str = "",
    model: str = "",
    source: str = "",
    prices: Sequence[Price] = (),
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> TrialResult:
    """Compare each arm with the baseline. Without `planned_pairs`, the runs get one look.

    `arms` are in the result even if they have no run yet.
    """
    changed_arms = sorted({*arms, *(run.arm for run in runs)} - {baseline})
    if planned_pairs is None:
        tail, is_look = rule.single_look_tail(len(changed_arms)), True
    else:
        tail, is_look = _sequential_look(_pairs_done(runs), planned_pairs, ending)
    by_arm = _grouped(runs)
    return TrialResult(
        arms={arm: _compare(by_arm[baseline], by_arm[arm], tail, is_look) for arm in changed_arms},
        baseline=baseline,
        spent_usd=spent_usd,
        max_cost_usd=max_cost_usd,
        planned_pairs=planned_pairs,
        ending=ending,
        agent=agent,
        model=model,
        source=source,
        runs=tuple(runs),
        prices=tuple(prices),
        left_out=dict(left_out or {}),
        notes=tuple(notes),
    )


def is_settled(runs: Sequence[Run], planned_pairs: int, baseline: str = BASELINE) -> bool:
    """Whether a trial may stop now. Ask after every pair: between the looks the answer is no."""
    if _pairs_done(runs) not in rule.looks(planned_pairs):
        return False
    result = judge(runs, baseline=baseline, planned_pairs=planned_pairs, ending="settled")
    return any(arm.verdict != "unclear" for arm in result.arms.values())


def _pairs_done(runs: Sequence[Run]) -> int:
    counts = Counter(run.arm for run in runs if not run.fault)
    return min(counts.values()) if len(counts) > 1 else 0


def _sequential_look(done: int, planned: int, ending: Ending) -> tuple[float, bool]:
    """The tail of the intervals, and whether a verdict may be given here.

    The cap brings the last look forward. An interruption does not, since the trial can go on,
    and every further look would add false alarms.
    """
    if done >= planned or ending in ("complete", "cap"):
        return rule.LOOK_TAILS[-1], True
    looks = rule.looks(planned)
    return looks[min(pairs for pairs in looks if pairs >= done)], done in looks


def _grouped(runs: Sequence[Run]) -> Mapping[str, RunsByTask]:
    by_arm: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if not run.fault:
            by_arm[run.arm][run.task].append(run)
    return by_arm


def _compare(baseline: RunsByTask, changed: RunsByTask, tail: float, is_look: bool) -> ArmResult:
    tasks = sorted(baseline.keys() & changed.keys())
    pairs = tuple(_pair(task, baseline[task], changed[task]) for task in tasks)
    plain = [pair.plain for pair in pairs if pair.plain is not None]
    forfeit = [pair.forfeit for pair in pairs if pair.forfeit is not None]
    changed_runs = [run for task in tasks for run in changed[task]]
    change, totals = _per_cents(rule.interval(plain, tail)), _totals(changed_runs)
    return ArmResult(
        change.change_per_cent,
        change.low,
        change.high,
        verdict=rule.verdict(plain, forfeit, tail) if is_look else "unclear",
        tasks=len(plain),
        solved=totals.solved,
        forfeit=_per_cents(rule.interval(forfeit, tail)),
        confidence_per_cent=100 * (1 - 2 * tail),
        baseline=_totals([run for task in tasks for run in baseline[task]]),
        changed=totals,
        pairs=pairs,
        change_acted=_sum_observed([run.change_acted for run in changed_runs]),
        tool_calls=_sum_observed([run.tool_calls for run in changed_runs]),
    )


def _pair(task: str, baseline: Sequence[Run], changed: Sequence[Run]) -> TaskPair:
    scores = rule.plain_score(baseline, changed), rule.forfeit_score(baseline, changed)
    return TaskPair(task, _totals(baseline), _totals(changed), *scores)


def _totals(runs: Sequence[Run]) -> Totals:
    costs = [run.cost_usd for run in runs if run.cost_usd]
    return Totals(
        runs=len(runs),
        solved=sum(run.succeeded for run in runs),
        cost_usd=math.fsum(costs),
        unknown_costs=len(runs) - len(costs),
        timeouts=sum(run.timed_out for run in runs),
    )


def _sum_observed(counts: Sequence[int | None]) -> int | None:
    observed = [count for count in counts if count is not None]
    return sum(observed) if observed else None


def _per_cents(ratio: Ratio | None) -> Change:
    ratios = (ratio.value, ratio.low, ratio.high) if ratio else (None, None, None)
    return Change(*(None if each is None else 100 * (each - 1) for each in ratios))
