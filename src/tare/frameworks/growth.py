"""How a cost grows with the number of tools, agents or turns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import linear_regression, median

from tare.errors import InputError, unknown_name
from tare.frameworks.result import Dimension, Row, Sweep
from tare.frameworks.workload import Workload

UNITS = {"K": "tool", "N": "agent", "T": "turn"}
MAX_VALUES = 12
# On 1, 50 and 200 a quadratic cost gives 3.9 and n log n gives 1.33; caches and noise give less.
WORST_LINEAR_EXCESS = 1.5


@dataclass(frozen=True)
class Growth:
    per_unit: float
    """The cost of one more, by least squares on the medians."""
    excess: float | None
    """The last value's cost over a straight line through the first and the one before it."""
    worse_than_linear: bool


def parse_sweep(text: str) -> Sweep:
    name, _, listed = (part.strip() for part in text.partition("="))
    if name not in UNITS:
        raise InputError(f"--sweep {text}: {unknown_name('parameter', name, UNITS)}")
    parts = listed.replace(",", " ").split()
    are_numbers = all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts)
    values = sorted(set(map(int, parts))) if are_numbers else []
    if not 2 <= len(values) <= MAX_VALUES:
        raise InputError(
            f"--sweep {text}: give 2 to {MAX_VALUES} different whole numbers, as in {name}=1,50,200"
        )
    for value in values:
        Workload(**{name: value})  # refuses what is past a limit
    return Sweep(name, values)  # type: ignore[arg-type]


def curves(sweep: Sweep) -> Iterator[tuple[Row, str, list[Dimension]]]:
    """Each framework's first row, a dimension, and its points, if all values were measured."""
    for rows in (series.points for series in sweep.series):
        for name in sorted(rows[0].dimensions):
            points = [row.dimensions[name] for row in rows if name in row.dimensions]
            if len(points) == len(sweep.values):
                yield rows[0], name, points


def growth(values: Sequence[int], points: Sequence[Dimension]) -> Growth:
    per_unit = linear_regression(values, [point.median for point in points]).slope
    if len(values) < 3:
        return Growth(per_unit, None, worse_than_linear=False)
    reach = (values[-1] - values[0]) / (values[-2] - values[0])
    trials = zip(points[0].samples, points[-2].samples, points[-1].samples, strict=False)
    excesses = sorted(
        last / max(first + (before - first) * reach, first, before, 1e-9)
        for first, before, last in trials
    )
    # Three trials in four must agree, so that one noisy trial neither raises nor hides a warning.
    return Growth(per_unit, median(excesses), excesses[len(excesses) // 4] > WORST_LINEAR_EXCESS)
