"""How often a saver's tested cuts lost something, which is what its other cuts are charged."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tare.evidence.findings import MissRate
from tare.judging.outcomes import ResultOutcome

_DEPTHS = {"under 15%": 0.15, "under 50%": 0.5, "more": math.inf}
"""Cuts are grouped by the share taken off, so that safe trims cannot vouch for deep cuts."""
_Z_95 = 1.96
"""A normal distribution's 95% interval is this many standard deviations to each side."""


class _Key(NamedTuple):
    saver: str
    depth: str


class MissRates:
    """Counts the misses by saver and depth of cut. If no cut was tested, all count as missed."""

    def __init__(self, outcomes: Iterable[ResultOutcome]) -> None:
        cuts = [x for x in outcomes if x.cut]
        self._cut = Counter(map(_key, cuts))
        self._tested = Counter(_key(x) for x in cuts if x.checked)
        self._missed = Counter(_key(x) for x in cuts if x.checked and x.missed)

    def likely_cost(self, outcome: ResultOutcome) -> float:
        """Gives the expected cost of an untested cut, at the rate at which tested ones missed."""
        if not outcome.is_untested:
            return 0.0
        missed, tested = self._counts(outcome)
        return outcome.result.miss * (missed / tested if tested else 1.0)

    def worst_cost(self, outcome: ResultOutcome) -> float:
        """Gives the same cost at the upper end of that rate's interval."""
        if not outcome.is_untested:
            return 0.0
        return outcome.result.miss * highest_miss_rate(*self._counts(outcome))

    def rows(self, saver: str) -> tuple[MissRate, ...]:
        """Gives the counts for a result file. `saver` is the name for outcomes that have none."""
        keys = sorted(self._cut, key=lambda key: (key.saver, _DEPTHS[key.depth]))
        return tuple(
            MissRate(
                saver=key.saver or saver,
                depth=key.depth,
                cut=self._cut[key],
                tested=self._tested[key],
                missed=self._missed[key],
            )
            for key in keys
        )

    def _counts(self, outcome: ResultOutcome) -> tuple[int, int]:
        key = _key(outcome)
        return self._missed[key], self._tested[key]


def highest_miss_rate(missed: int, tested: int) -> float:
    """The upper end of Wilson's 95% interval, which is 1 when nothing was tested."""
    spread = _Z_95 * math.sqrt(missed * (tested - missed) / (tested or 1) + _Z_95**2 / 4)
    return min(1.0, (missed + _Z_95**2 / 2 + spread) / (tested + _Z_95**2))


def _key(outcome: ResultOutcome) -> _Key:
    depth = next(name for name, end in _DEPTHS.items() if outcome.taken < end)
    return _Key(outcome.saver, depth)
