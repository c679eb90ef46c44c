"""What became of the sampled results, and what that makes of the whole history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tare.evidence import highest_miss_rate
from tare.judging.costs import ResultCost
from tare.judging.sampling import sampling_error

Fate = Literal["replayed", "left alone", "not replayable", "unread", "failed"]


@dataclass(slots=True)
class ResultOutcome:
    result: ResultCost
    fate: Fate
    taken: float = 0.0
    """The share of its tokens that the saver took off."""
    cut: bool = False
    checked: bool = False
    """Emptying it would have lost something that the agent needed, so its cut was tested."""
    missed: bool = False
    unreplayed: float = 0.0
    """The share of a replayed result that could not go through the saver."""


class Draw(NamedTuple):
    """One member of a sample: a result, or for a proxy a whole stretch."""

    scale: float
    gain: float
    """Before misses."""
    outcomes: Sequence[ResultOutcome]
    unproved: float = 0.0
    """The part of the gain that came from cutting something other than results."""
    uncertain: float = 0.0
    """The part of the gain that is likely, but that the low end does not count."""


class Projection(NamedTuple):
    """A sample, scaled up to the history. The amounts are those of `tare.evidence.worth`."""

    saved: float
    unchecked: float
    unreplayed: float
    error: float


def project(draws: Sequence[Draw]) -> Projection:
    checked = [x.missed for draw in draws for x in draw.outcomes if x.cut and x.checked]
    rate = highest_miss_rate(sum(checked), len(checked))
    saved = unchecked = unreplayed = 0.0
    lows, highs = [], []
    for scale, gain, outcomes, unproved, uncertain in draws:
        net = gain - sum(x.result.miss for x in outcomes if x.missed)
        unknown = (x.result.miss for x in outcomes if x.cut and not (x.checked or x.missed))
        risk = unproved + uncertain + rate * sum(unknown)
        rest = sum(x.result.cost for x in outcomes if x.fate in ("not replayable", "unread"))
        rest += sum(x.unreplayed * x.result.cost for x in outcomes)
        saved += scale * net
        unchecked += scale * risk
        unreplayed += scale * rest
        lows.append((net - risk, scale))
        highs.append((net + rest, scale))
    return Projection(saved, unchecked, unreplayed, max(map(sampling_error, (lows, highs))))
