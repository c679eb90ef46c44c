"""What became of the sampled results, and what that makes of the whole history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tare.judging.costs import ResultCost

ReplayStatus = Literal["replayed", "left alone", "not replayable", "unread", "failed"]


@dataclass(slots=True)
class ResultOutcome:
    """What a saver did to one sampled result."""

    result: ResultCost
    status: ReplayStatus
    taken: float = 0.0
    """The share of its tokens that the saver took off."""
    cut: bool = False
    checked: bool = False
    """Emptying it would have lost something that the agent needed, so its cut was tested."""
    missed: bool = False
    unreplayed: float = 0.0
    """The share of a replayed result that could not go through the saver."""
    saver: str = ""
    """The saver that took it, where several might have."""
    calls_cost: float = 0.0
    """What calling the saver added: longer calls, and requests after a hook's refusal."""

    @property
    def is_untested(self) -> bool:
        return self.cut and not (self.checked or self.missed)

    @property
    def unreplayed_cost(self) -> float:
        share = 1.0 if self.status in ("not replayable", "unread") else self.unreplayed
        return share * self.result.cost


class SampleDraw(NamedTuple):
    """One member of a sample: a result, or for a proxy a whole stretch."""

    scale: float
    """How many like it in the history this one stands for."""
    gain: float
    """What the saver took off its cost, before any miss is paid for."""
    outcomes: Sequence[ResultOutcome]
    unproved: float = 0.0
    """The part of the gain that came from cutting something other than results."""
    uncertain: float = 0.0
    """The part of the gain that is likely, but that the low end does not count."""
