"""What every what-if is, and how several are priced together."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, IntEnum
from typing import ClassVar, NamedTuple

from tare.conversation.simulator import Step, bill
from tare.whatifs.history import AgentHistory, Timeline


class Case(Enum):
    """A set of assumptions about what a history cannot show."""

    WORST = "worst"
    LIKELY = "likely"
    BEST = "best"


class Stage(IntEnum):
    """The order in which changes apply. The first two find a step by its position."""

    FIXED_PROMPT = 0
    RESULTS = 1
    PRICES = 2
    CONTEXT = 3


class Change(ABC):
    """A what-if: one change of setting, as it would have altered a conversation's steps."""

    stage: ClassVar[Stage]

    @abstractmethod
    def apply(self, timeline: Timeline, steps: list[Step], case: Case) -> list[Step]:
        """Gives the steps with this change made, or the very same list if nothing changes.

        `steps` are the timeline's own, with any earlier changes made.
        """

    def priced_as(self, case: Case) -> Case:
        """Gives the likely case for a case that would come out the same, so it is priced once."""
        return case

    def unrecorded(self, timeline: Timeline, case: Case) -> list[Step]:
        """Gives real requests that the history lacks, such as those that wrote its summaries.

        They are added to the real bill, since `apply` adds their like to the simulated one.
        """
        return []


class Saving(NamedTuple):
    """A saving in dollars. `low` and `high` are the least and the most of the three cases."""

    low: float
    likely: float
    high: float


def saving_by_session(
    history: AgentHistory, changes: Sequence[Change], case: Case
) -> dict[object, float]:
    """Gives the dollars that the changes save together in each session that they alter."""
    ordered = sorted(changes, key=lambda change: change.stage)
    saved: defaultdict[object, float] = defaultdict(float)
    for timeline in history.timelines:
        steps, before = timeline.steps, timeline.bill
        for change in ordered:
            changed = change.apply(timeline, steps, case)
            if changed is not steps:
                before += bill(change.unrecorded(timeline, case), history.pricing)
            steps = changed
        if steps is not timeline.steps:
            saved[timeline.session] += before - bill(steps, history.pricing)
    return saved


def saving_in(history: AgentHistory, changes: Sequence[Change], case: Case) -> float:
    """Gives the dollars that the changes save together in one case."""
    return sum(saving_by_session(history, changes, case).values())


def saving(history: AgentHistory, changes: Sequence[Change]) -> Saving:
    """Prices the changes together in all three cases."""
    by_case = {Case.LIKELY: saving_in(history, changes, Case.LIKELY)}
    for case in Case.WORST, Case.BEST:
        if any(change.priced_as(case) is not Case.LIKELY for change in changes):
            by_case[case] = saving_in(history, changes, case)
    return Saving(min(by_case.values()), by_case[Case.LIKELY], max(by_case.values()))
