"""Who wins a dimension. A winner must be clear; anything else is too close to call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from tare.frameworks.dimensions import TURN
from tare.frameworks.result import Dimension, Row
from tare.statistics import Ratio, paired_ratio

# A lead under 2% changes no choice, however clear it is.
SMALLEST_LEAD = 1.02
# With fewer, even a large difference may not show.
ENOUGH_ROUNDS = 4


@dataclass(frozen=True)
class Ranking:
    leaders: list[Row]
    """The lowest median first, then each rival that it did not clearly beat."""
    others: list[Row]
    too_few_rounds: bool = False
    """Whether several lead only because they have too few trials to be told apart."""

    @property
    def contested(self) -> bool:
        return len(self.leaders) + len(self.others) > 1

    @property
    def winner(self) -> Row | None:
        return self.leaders[0] if self.contested and len(self.leaders) == 1 else None


def log_ratios(top: Dimension, bottom: Dimension) -> list[float]:
    """One a round: the median over the bursts that ran next to each other."""
    rounds = zip(_bursts(top), _bursts(bottom), strict=False)
    return [median(_log(a) - _log(b) for a, b in zip(*pair, strict=False)) for pair in rounds]


def _bursts(dimension: Dimension) -> list[list[float]]:
    has_bursts = dimension.bursts and all(dimension.bursts)
    return dimension.bursts if has_bursts else [[sample] for sample in dimension.samples]


def _log(value: float) -> float:
    return math.log(max(value, 1e-9))


def ratio(row: Row, reference: Row, dimension: str) -> Ratio:
    # 95% over all the dimensions together, on both sides (Bonferroni).
    tail = 0.05 / 2 / max(len(row.dimensions), len(reference.dimensions))
    logs = log_ratios(row.dimensions[dimension], reference.dimensions[dimension])
    return paired_ratio(logs, tail)


def measured(rows: Sequence[Row], dimension: str) -> list[Row]:
    """Ranked rows from the lowest median up, then the unranked ones, then the floors."""
    found = [row for row in rows if row.status == "ok" and dimension in row.dimensions]

    def place(row: Row) -> tuple[bool, bool, float]:
        return row.floor, not _competes(row, dimension), row.dimensions[dimension].median

    return sorted(found, key=place)


def with_figures(rows: Sequence[Row]) -> list[Row]:
    """The rows that have any, in the order of their time for one turn."""
    timed = measured(rows, TURN)
    return timed + [
        x for x in rows if x.status == "ok" and x.dimensions and TURN not in x.dimensions
    ]


def _competes(row: Row, dimension: str) -> bool:
    return row.ranked and row.dimensions[dimension].ranked


def ranking(rows: Sequence[Row], dimension: str) -> Ranking:
    """`rows` are those of one mode."""
    ranked = [row for row in measured(rows, dimension) if _competes(row, dimension)]
    level = [rival for rival in ranked[1:] if not _beaten(ratio(rival, ranked[0], dimension))]
    leaders = [*ranked[:1], *level]
    rounds = [len(row.dimensions[dimension].samples) for row in leaders]
    too_few = bool(level) and min(rounds) < ENOUGH_ROUNDS
    return Ranking(leaders, [x for x in ranked[1:] if x not in level], too_few)


def cheapest(rows: Sequence[Row]) -> Ranking:
    """By the better of the default bill and that with the cache switch on. A count has no noise."""
    billed = sorted((row for row in rows if row.ranked and row.bill), key=_usd)
    level = [row for row in billed if _usd(row) <= _usd(billed[0]) * SMALLEST_LEAD]
    return Ranking(level, billed[len(level) :])


def _usd(row: Row) -> float:
    return row.bill.best_usd if row.bill else math.inf


def _beaten(behind: Ratio) -> bool:
    return behind.above(1) and behind.value > SMALLEST_LEAD
