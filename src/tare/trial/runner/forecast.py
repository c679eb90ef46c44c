"""What a trial can hope to show, said before it spends anything."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tare.trial.judge import TYPICAL_PAIR_USD, DryRun, detectable
from tare.trial.runner.plan import TrialPlan
from tare.wording import dollars


class Expectation(NamedTuple):
    """The saving that an audit predicts for a change."""

    saving_per_cent: float
    """What the audit thinks likely. Negative is dearer."""
    basis: str
    """What the audit looked at, such as "your history"."""


def forecast(
    plan: TrialPlan,
    tasks: int,
    unseen: Sequence[str],
    reserve_usd: float,
    expected: Expectation | None,
) -> DryRun:
    """Work out how many pairs the cap pays for, and the least saving that they could detect."""
    cap = plan.max_cost_usd or math.inf
    whole_plan = tasks * plan.repeats * TYPICAL_PAIR_USD
    reach = detectable(max(0.0, min(cap - reserve_usd, whole_plan)), tasks=tasks)
    warnings = []
    if cap < reserve_usd:
        warnings.append(
            f"--max-cost {cap:g} lets no request through: one could cost {dollars(reserve_usd)}."
        )
    if expected and abs(expected.saving_per_cent) < (reach.saving_per_cent or math.inf):
        way = "a saving" if expected.saving_per_cent >= 0 else "a rise"
        size = f"{abs(expected.saving_per_cent):.1f}%"
        warnings.append(
            f"On {expected.basis}, the audit expects {way} of {size}. "
            "That is less than this trial can detect, so it will probably be unclear."
        )
    cost = f"A pair costs about {dollars(TYPICAL_PAIR_USD)} on tasks like SWE-bench's."
    return DryRun(
        arm=plan.change.name,
        tasks=tasks,
        unseen=tuple(unseen),
        pairs=reach.pairs,
        detectable_per_cent=reach.saving_per_cent,
        expected_per_cent=-expected.saving_per_cent if expected else None,
        reserve_usd=reserve_usd,
        detection=f"{reach.sentence()} {cost}",
        warnings=tuple(warnings),
    )
