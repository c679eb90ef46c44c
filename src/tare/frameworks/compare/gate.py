"""The gate's statistics: when a change is clear, and when to stop looking."""

from collections.abc import Mapping, Sequence

from tare.frameworks.compare.result import Change, Direction
from tare.frameworks.dimensions import STANDARD
from tare.statistics import Ratio, paired_ratio

# The chance of tripping when every dimension stands exactly at the threshold.
FALSE_ALARMS = 0.05
# Most runs end at the budget, so the last look gets most of that chance.
LAST_LOOK_SHARE = 0.8
FIRST_LOOK = 3
TAIL = FALSE_ALARMS / len(STANDARD)


def tail_at(rounds: int, *, last: bool) -> float:
    """One look's chance of a false alarm on one dimension. All looks add up to `TAIL` at most."""
    if last:
        return TAIL * LAST_LOOK_SHARE
    # From n = 3 on, 3 / (n (n + 1)) sums to 1.
    return TAIL * (1 - LAST_LOOK_SHARE) * FIRST_LOOK / (rounds * (rounds + 1))


def judge(ratio: Ratio, threshold: float) -> Change:
    upper, lower = 1 + threshold, 1 / (1 + threshold)
    verdict: Direction = "inconclusive"
    if ratio.above(upper):
        verdict = "slower"
    elif ratio.below(lower):
        verdict = "faster"
    elif ratio.above(lower) and ratio.below(upper):
        verdict = "same"
    low, high = (None if bound is None else round(bound, 6) for bound in (ratio.low, ratio.high))
    return Change(round(ratio.value, 6), low, high, verdict)


def look(
    log_ratios: Mapping[str, Sequence[float]], threshold: float, *, last: bool
) -> tuple[dict[str, Change], bool]:
    """The verdicts after a round, and whether they were all clear enough to stop early."""
    rounds = min(map(len, log_ratios.values()))

    def changes(tail: float) -> dict[str, Change]:
        return {x: judge(paired_ratio(logs, tail), threshold) for x, logs in log_ratios.items()}

    early = changes(tail_at(rounds, last=False))
    if rounds >= FIRST_LOOK and all(x.verdict != "inconclusive" for x in early.values()):
        return early, True
    return changes(tail_at(rounds, last=True)) if last else early, False
