"""The gate's statistics: when a change is clear, and when to stop looking."""

from collections.abc import Mapping, Sequence

from tare.frameworks.compare.result import ALL_REQUESTS, Change, Direction, Stop, counts_of
from tare.frameworks.dimensions import STANDARD
from tare.frameworks.result import Row
from tare.statistics import Ratio, paired_ratio

# The chance of tripping when every dimension stands exactly at the threshold.
FALSE_ALARMS = 0.05
# Most runs end at the budget, so the last look gets most of that chance.
LAST_LOOK_SHARE = 0.8
FIRST_LOOK = 3
# A change by this factor, beyond the threshold, gets up to this many rounds whatever the budget.
HUGE, OVERTIME_ROUNDS = 2, 8
TAIL = FALSE_ALARMS / len(STANDARD)
# One `slower` trips the gate, so the dimensions share that chance. A pass needs every `same` that
# it rests on to be right, so each may have the whole of it.
SAME_TAIL = FALSE_ALARMS


def share_at(rounds: int, *, last: bool) -> float:
    """One look's share of the chance of a wrong verdict. All looks add up to 1 at most."""
    if last:
        return LAST_LOOK_SHARE
    # From n = 3 on, 3 / (n (n + 1)) sums to 1.
    return (1 - LAST_LOOK_SHARE) * FIRST_LOOK / (rounds * (rounds + 1))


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


def judge_count(old: int, new: int, threshold: float) -> Change:
    """A count has no noise, so one conversation settles it."""
    return judge(Ratio(new / old, new / old, new / old), threshold + 1e-9)


def judge_counts(old: Row, new: Row, threshold: float) -> dict[str, Change]:
    before, after = counts_of(old), counts_of(new)
    if not (old.other_requests or new.other_requests):
        before.pop(ALL_REQUESTS, None)  # it would only repeat the requests to the model
    return {x: judge_count(before[x], after[x], threshold) for x in before if x in after}


def _judge_rounds(logs: Sequence[float], threshold: float, share: float) -> Change:
    change = judge(paired_ratio(logs, share * TAIL), threshold)
    narrower = judge(paired_ratio(logs, share * SAME_TAIL), threshold)
    return narrower if narrower.verdict == "same" and len(logs) >= FIRST_LOOK else change


def look(
    log_ratios: Mapping[str, Sequence[float]], threshold: float, *, out_of_time: bool
) -> tuple[dict[str, Change], Stop | None]:
    """The verdicts after a round, and why no other is needed, if none is."""
    rounds = min(map(len, log_ratios.values()))

    def changes(*, last: bool) -> tuple[dict[str, Change], set[Direction]]:
        share = share_at(rounds, last=last)
        found = {x: _judge_rounds(logs, threshold, share) for x, logs in log_ratios.items()}
        return found, {change.verdict for change in found.values()}

    early, verdicts = changes(last=False)
    if rounds >= FIRST_LOOK and ("slower" in verdicts or "inconclusive" not in verdicts):
        return early, "clear"
    if not out_of_time:
        return early, None
    final, _ = changes(last=True)
    unjudged = [x.ratio for x in final.values() if x.verdict == "inconclusive"]
    is_huge = any(max(x, 1 / max(x, 1e-9)) > HUGE * (1 + threshold) for x in unjudged)
    if is_huge and rounds < OVERTIME_ROUNDS:
        return early, None
    return final, "budget"
