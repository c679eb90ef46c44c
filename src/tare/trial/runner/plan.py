"""What a trial was asked to do, checked before anything is installed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tare.errors import InputError, unknown_name
from tare.prices import Prices
from tare.trial.runner.agents import AGENTS, TrialAgent
from tare.trial.runner.arms import Arm, Change, read_change
from tare.trial.runner.task_checks import find_tasks
from tare.trial.tasks import SAMPLE

DEFAULT_AGENT = "claude-code"


@dataclass(frozen=True, kw_only=True)
class TrialPlan:
    source: str
    """The name of the folder of tasks."""
    tasks: Sequence[Path]
    change: Change
    agent: TrialAgent
    model: str
    prices: Prices
    max_cost_usd: float | None
    repeats: int
    seed: int
    allow_unseen: bool
    out: Path | None
    """The result file. A trial with another one is another trial."""


def make_trial_plan(
    tasks: str | Path | None = None,
    *,
    sample: bool = False,
    savers: Sequence[str | Path] = (),
    what_ifs: Sequence[str] = (),
    settings: Sequence[str | Path] = (),
    max_cost: float | None = None,
    agent: str = DEFAULT_AGENT,
    model: str | None = None,
    repeats: int = 1,
    seed: int = 0,
    allow_unseen: bool = False,
    prices: str | Path | None = None,
    out: str | Path | None = None,
) -> TrialPlan:
    if (tasks is None) != sample:
        raise InputError("name a folder of tasks, or else use --sample")
    if agent not in AGENTS:
        raise InputError(unknown_name("agent", agent, AGENTS))
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise InputError(f"--max-cost must be a number of dollars above 0, not {max_cost:g}")
    if not 1 <= repeats <= 100:
        raise InputError(f"--repeats must be from 1 to 100, not {repeats}")
    chosen, folder = AGENTS[agent], Path(tasks or SAMPLE)
    plan = TrialPlan(
        source=folder.resolve().name,
        tasks=find_tasks(folder),
        change=read_change(chosen, savers, what_ifs, [Path(x) for x in settings]),
        agent=chosen,
        model=(model or chosen.default_model).removeprefix(f"{chosen.vendor}/"),
        prices=Prices.load(prices),
        max_cost_usd=max_cost,
        repeats=repeats,
        seed=seed,
        allow_unseen=allow_unseen,
        out=Path(out) if out else None,
    )
    changed = Arm(chosen, "", plan.model, plan.change)
    changed.entry()  # refuses a what-if that this agent has no setting for
    for name in (plan.model, changed.model):
        if not plan.prices.of(name):
            raise InputError(
                f"no price is known for the model {name!r}, so no cap could be kept; "
                "give its full name, or its price with --prices FILE"
            )
    return plan
