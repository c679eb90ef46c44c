"""The record of one run, and the result file of a trial."""

from typing import Annotated, Literal

import msgspec

from tare.conversation import Usage
from tare.prices import Price
from tare.results import ResultFile

BASELINE = "baseline"

Verdict = Literal["cheaper", "dearer", "unclear"]
Ending = Literal["complete", "settled", "cap", "interrupted"]
"""Why a trial stopped. It is `settled` if an early look gave a verdict."""
RunCount = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Score = Annotated[float, msgspec.Meta(ge=-700, le=700)]
"""The logarithm of a ratio of costs. Past these limits, a float cannot hold the ratio."""


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    """One arm's attempt at one task."""

    arm: str
    task: str
    cost_usd: float | None
    """None or zero if it is unknown. No run counts as free."""
    solved: bool
    timed_out: bool = False
    fault: str = ""
    """What went wrong that was not the arm's doing. Such a run takes no part in the verdict."""
    usage: Usage | None = None
    requests: int = 0
    change_acted: bool | None = None
    """Whether the change did anything in this run, if that was observed."""
    tool_calls: int | None = None
    """How often the agent called the optional tool that its arm adds."""

    @property
    def succeeded(self) -> bool:
        return self.solved and not self.timed_out


class Totals(msgspec.Struct, frozen=True):
    """One arm's runs, on the tasks that both arms ran."""

    runs: RunCount
    solved: RunCount
    cost_usd: float
    """The sum over the runs whose cost is known."""
    unknown_costs: RunCount
    timeouts: RunCount


class TaskPair(msgspec.Struct, frozen=True):
    """Both arms on one task. The scores are natural logarithms, averaged over its repeats."""

    task: str
    baseline: Totals
    changed: Totals
    plain: Score | None
    forfeit: Score | None


class Change(msgspec.Struct, frozen=True):
    """A mean score and its interval, in per cent of the baseline's cost. Positive is dearer."""

    change_per_cent: float | None
    low: float | None
    high: float | None


class ArmResult(Change, frozen=True):
    """A changed arm against the baseline. Its own change and interval are the plain score's."""

    verdict: Verdict
    tasks: int
    """How many tasks have a known cost in both arms."""
    solved: int
    """How many of the arm's runs solved their task, as in `changed`."""
    forfeit: Change
    confidence_per_cent: float
    """The level of both intervals."""
    baseline: Totals
    changed: Totals
    pairs: tuple[TaskPair, ...]
    change_acted: int | None = None
    """In how many runs the change did anything, if that was observed."""
    tool_calls: int | None = None


class DryRun(msgspec.Struct, frozen=True, kw_only=True):
    """What the free checks found, and what a paid trial could show."""

    arm: str
    tasks: int
    """How many tasks fail untouched, and pass with their solution."""
    unseen: tuple[str, ...]
    """The changes that made no difference to any request, and were allowed all the same."""
    pairs: int
    """How many pairs the cap pays for, at a typical price."""
    detectable_per_cent: float | None
    """The least saving that those pairs would find. None if they are too few for any verdict."""
    expected_per_cent: float | None
    """The change in cost that the audit expects, if it expects any. Positive is dearer."""
    reserve_usd: float
    """The most that the agent's first request could cost, which must fit under the cap."""
    detection: str
    warnings: tuple[str, ...]


class TrialResult(ResultFile, frozen=True, kw_only=True, tag="trial"):
    arms: dict[str, ArmResult]
    """Every arm but the baseline."""
    baseline: str = BASELINE
    spent_usd: float = 0.0
    """What tare's relay paid, so zero for runs from elsewhere."""
    max_cost_usd: float | None = None
    planned_pairs: int | None = None
    """None for runs from elsewhere, which get one look."""
    ending: Ending = "complete"
    agent: str = ""
    model: str = ""
    source: str = ""
    """The name of the job, file or folder of tasks."""
    runs: tuple[Run, ...] = ()
    prices: tuple[Price, ...] = ()
    left_out: dict[str, str] = {}
    """Each task that was never run, with the cause."""
    notes: tuple[str, ...] = ()
    dry_run: DryRun | None = None
    """Set only for a dry run, which has no arms and no runs."""
