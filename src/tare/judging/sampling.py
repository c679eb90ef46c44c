"""A seeded sample in proportion to cost, and the error of what is estimated from it."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence

from tare.statistics import t_beyond

_SEED = 0
"""It is fixed, so that an audit of one history always gives the same figures."""
_TAIL = 0.025
"""A 95% interval leaves out this share on each side."""


def sample(weights: Sequence[float], size: int) -> Iterator[tuple[int, float]]:
    """Chooses indices in proportion to weight, each with the number that it stands for.

    The heaviest are all taken. The rest are shuffled first, since a stride through a history that
    repeats itself could meet the same step every time.
    """
    order = sorted(range(len(weights)), key=weights.__getitem__, reverse=True)
    left, certain = sum(weights), 0
    for index in order:
        slots = size - certain
        if len(order) > size and (weights[index] * slots <= left or not weights[index]):
            break
        yield index, 1.0
        left -= weights[index]
        certain += 1
    chance, rest = random.Random(_SEED), order[certain:]
    chance.shuffle(rest)
    stride = left / max(1, size - certain)
    position = stride * chance.random()
    for index in rest:
        position -= weights[index]
        if position < 0 < weights[index]:
            position += stride
            yield index, stride / weights[index]


def sampling_error(values: Iterable[tuple[float, float]]) -> float:
    """Half the 95% interval of a total, from each sampled value and how many it stands for.

    The variance is Hájek's estimate. What was certain to be taken adds nothing to it.
    """
    drawn = [(value * scale, 1 - 1 / scale) for value, scale in values if scale > 1]
    if len(drawn) < 2:
        return sum(abs(total) for total, _ in drawn)

    mean = sum(total * doubt for total, doubt in drawn) / sum(doubt for _, doubt in drawn)
    squares = sum(doubt * (total - mean) ** 2 for total, doubt in drawn)
    freedom = len(drawn) - 1
    return t_beyond(_TAIL, freedom) * math.sqrt(squares * len(drawn) / freedom)
