"""A replayed sample, scaled up to the whole history."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from tare.evidence import family_of
from tare.evidence.findings import FamilyFindings
from tare.judging.miss_rates import MissRates
from tare.judging.outcomes import SampleDraw
from tare.judging.sampling import sampling_error

_SEEN = ("replayed", "left alone", "failed")
"""A result with one of these statuses was really offered to a saver."""


class SampleEstimate:
    """Scales a sample up to the amounts that `verdict_of` takes.

    `share` turns a cost into per cent of the bill.
    """

    def __init__(self, draws: Sequence[SampleDraw], share: Callable[[float], float]) -> None:
        self.draws, self._share = draws, share
        self.outcomes = [(draw.scale, x) for draw in draws for x in draw.outcomes]
        self.rates = rates = MissRates(x for _, x in self.outcomes)
        saved = likely_misses = unchecked = unreplayed = 0.0
        lows, highs = [], []
        for draw in draws:
            outcomes, scale = draw.outcomes, draw.scale
            net = draw.gain - sum(x.result.miss for x in outcomes if x.missed)
            risk = draw.unproved + draw.uncertain + sum(map(rates.worst_cost, outcomes))
            rest = sum(x.unreplayed_cost for x in outcomes)
            saved += scale * net
            likely_misses += scale * (draw.unproved + sum(map(rates.likely_cost, outcomes)))
            unchecked += scale * risk
            unreplayed += scale * rest
            lows.append((net - risk, scale))
            highs.append((net + rest, scale))
        self.saved, self.likely_misses = share(saved), share(likely_misses)
        self.unchecked, self.unreplayed = share(unchecked), share(unreplayed)
        self.error = share(max(map(sampling_error, (lows, highs))))
        self.misses = sum(x.missed for _, x in self.outcomes)

    @property
    def replayed(self) -> bool:
        """Whether any result reached a saver."""
        return any(x.status in _SEEN for _, x in self.outcomes)

    @property
    def coverage(self) -> float:
        """The part of the sample's cost whose text could go through the savers."""
        tried = sum(scale * x.result.cost for scale, x in self.outcomes)
        rest = sum(scale * x.unreplayed_cost for scale, x in self.outcomes)
        return 1 - rest / tried if tried else 0.0

    def unreplayed_by_family(self) -> dict[str, float]:
        costs: defaultdict[str, float] = defaultdict(float)
        for scale, outcome in self.outcomes:
            if outcome.unreplayed_cost:
                costs[family_of(outcome.result.text_cost.source)] += scale * outcome.unreplayed_cost
        return {family: round(self._share(cost), 3) for family, cost in sorted(costs.items())}

    def families(self) -> tuple[FamilyFindings, ...]:
        """Sums up each family of results that was cut, with the dearest misses first."""
        share, groups = self._share, defaultdict(list)
        for scale, outcome in self.outcomes:
            groups[family_of(outcome.result.text_cost.source)].append((scale, outcome))
        findings = (
            FamilyFindings(
                family=family,
                tried=len(group),
                cut=sum(x.cut for _, x in group),
                checked=sum(x.cut and x.checked for _, x in group),
                missed=sum(x.missed for _, x in group),
                taken_off=share(sum(n * x.taken * x.result.cost for n, x in group)),
                misses_cost=share(sum(n * x.result.miss for n, x in group if x.missed)),
                untested_cost=share(sum(n * self.rates.likely_cost(x) for n, x in group)),
                calls_cost=share(sum(n * x.calls_cost for n, x in group)),
            )
            for family, group in groups.items()
            if any(x.cut or x.missed for _, x in group)
        )
        return tuple(sorted(findings, key=lambda x: (-x.misses_cost, -x.taken_off, x.family)))
