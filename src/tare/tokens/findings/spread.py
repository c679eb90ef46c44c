"""How far the runs of `--repeat` differ."""

from collections.abc import Sequence

import msgspec

from tare.tokens.findings.saving import Saving, percent
from tare.tokens.result import Repeat, TokensResult

RERUN_THRESHOLD_PERCENT = 1.0
"""Reruns should agree within this share of the baseline's total."""


class Spread(msgspec.Struct, frozen=True):
    """How far the totals differ among repeated runs."""

    runs: tuple[Saving, ...]
    """Over the scenarios that no run failed."""
    tokens: int
    """The widest of the ranges of the baseline, the stack and the saving."""
    percent: float
    """The same range, in per cent of the baseline's total."""
    within_threshold: bool
    varying: dict[str, int]
    """The range of each scenario whose count changed."""
    failed_in_some: tuple[str, ...]
    standing: int = 0
    """The range of the standing cost. What a hook says may depend on the order of the calls."""


def spread(baseline: TokensResult, stack: TokensResult) -> Spread | None:
    count = min(len(baseline.repeats), len(stack.repeats))
    if count < 2:
        return None
    arms = baseline.repeats[:count], stack.repeats[:count]
    ids = [scenario.id for scenario in baseline.scenarios]
    common = [name for name in ids if all(name in run.scenarios for arm in arms for run in arm)]

    def standing(run: Repeat) -> int:
        return run.totals.total - sum(run.scenarios.values())

    def total(run: Repeat) -> int:
        return standing(run) + sum(run.scenarios[name] for name in common)

    runs = tuple(Saving.between(total(a), total(b)) for a, b in zip(*arms, strict=True))
    columns = zip(*((run.baseline, run.stack, run.saved) for run in runs), strict=True)
    widest = max(map(_range, columns))
    ranges = {
        name: max(_range([run.scenarios[name] for run in arm]) for arm in arms) for name in common
    }
    return Spread(
        runs=runs,
        tokens=widest,
        percent=percent(widest, runs[0].baseline),
        within_threshold=100 * widest <= RERUN_THRESHOLD_PERCENT * runs[0].baseline,
        varying={name: size for name, size in ranges.items() if size},
        failed_in_some=tuple(name for name in ids if name not in ranges),
        standing=max(_range([standing(run) for run in arm]) for arm in arms),
    )


def _range(values: Sequence[int]) -> int:
    return max(values) - min(values)
