"""What a budget can detect, before any of it is spent."""

import math
from typing import NamedTuple

from tare.statistics import t_beyond
from tare.trial.judge.rule import FEWEST_TASKS, LOOK_TAILS
from tare.wording import counted

POWER = 0.8
"""A saving counts as detectable if this share of trials would find it."""
TYPICAL_PAIR_USD = 1.2
"""The cost of both arms on one SWE-bench task, in the runs of docs/trial-verdicts.md."""
PAIR_SPREAD = 0.63
"""The forfeit score's standard deviation in those runs, over the share of pairs that both solve.

A saving moves that score only in such pairs, so it is the harder of the two to get past the line.
"""


class Detectable(NamedTuple):
    pairs: int
    saving_per_cent: float | None
    """None if there are too few tasks for any verdict."""

    def sentence(self) -> str:
        pairs = counted(self.pairs, "pair")
        if self.saving_per_cent is None:
            return f"With {pairs} there is no verdict: it takes at least {FEWEST_TASKS} tasks."
        return f"With {pairs}, expect to detect a saving of {self.saving_per_cent:.0f}% or more."


def detectable(
    budget_usd: float, pair_usd: float = TYPICAL_PAIR_USD, tasks: int | None = None
) -> Detectable:
    """The pairs that a budget pays for, and the least saving that they could detect.

    `tasks` is the number of different tasks. Pairs beyond that are repeats.
    """
    pairs = math.floor(round(budget_usd / pair_usd, 9))
    return Detectable(pairs, detectable_saving(pairs, tasks))


def detectable_saving(pairs: int, tasks: int | None = None) -> float | None:
    """The least saving, in per cent, that four trials in five would call `cheaper`."""
    distinct = pairs if tasks is None else min(pairs, tasks)
    if distinct < FEWEST_TASKS:
        return None
    errors = t_beyond(LOOK_TAILS[-1], distinct - 1) + t_beyond(1 - POWER, distinct - 1)
    return -100 * math.expm1(-errors * PAIR_SPREAD / math.sqrt(pairs))
