"""Statistics on trials. Timings vary by factors, so ratios are averaged as logarithms."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean, median, stdev, variance

import msgspec

# Iglewicz and Hoaglin's cut-off for the modified z-score, 0.6745 * deviation / MAD.
_OUTLIER_SCORE = 3.5
# Very steady samples have a tiny MAD; a deviation this small is not worth a flag.
_SMALLEST_OUTLIER = 0.2
# With fewer samples, the MAD says too little about what is usual.
_FEWEST_FOR_OUTLIERS = 5
# The median absolute deviation (MAD) of a normal distribution, in standard deviations.
_NORMAL_MAD = 0.6745


class Ratio(msgspec.Struct, frozen=True):
    """A ratio of two measurements, with its confidence interval."""

    value: float
    low: float | None = None
    """The bounds are None when one trial is all there is."""
    high: float | None = None

    def above(self, limit: float) -> bool:
        return self.low is not None and self.low > limit

    def below(self, limit: float) -> bool:
        return self.high is not None and self.high < limit


def paired_ratio(log_ratios: Sequence[float], tail: float) -> Ratio:
    """A t interval that leaves the probability `tail` beyond each bound."""
    count, centre = len(log_ratios), fmean(log_ratios)
    if count < 2:
        return Ratio(math.exp(centre))
    return _interval(centre, stdev(log_ratios) / math.sqrt(count), count - 1, tail)


def unpaired_ratio(new: Sequence[float], old: Sequence[float], tail: float) -> Ratio:
    """Welch's interval for new / old, on logarithms."""
    logs = [[math.log(value) for value in side] for side in (new, old)]
    centre = fmean(logs[0]) - fmean(logs[1])
    if min(map(len, logs)) < 2:
        return Ratio(math.exp(centre))
    shares = [variance(side) / len(side) for side in logs]
    spread = sum(share**2 / (len(side) - 1) for share, side in zip(shares, logs, strict=True))
    freedom = sum(shares) ** 2 / spread if spread else 1
    return _interval(centre, math.sqrt(sum(shares)), freedom, tail)


def _interval(centre: float, error: float, freedom: float, tail: float) -> Ratio:
    reach = min(t_beyond(tail, freedom) * error, 100)  # exp must not overflow
    return Ratio(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


@lru_cache(maxsize=256)
def t_beyond(tail: float, freedom: float) -> float:
    """The value that Student's t exceeds with the probability `tail`, which is below a half."""
    low, high = -20.0, 20.0  # of its logarithm
    for _ in range(50):  # this many halvings reach a float's precision
        middle = (low + high) / 2
        ratio = math.exp(2 * middle) / freedom
        near = 1 / (1 + ratio)
        if ratio > 1 or math.exp(middle) > 8:
            both_tails = _incomplete_beta(near, freedom / 2, 0.5)
        else:  # the series is quicker from the other side
            both_tails = 1 - _incomplete_beta(ratio * near, 0.5, freedom / 2)
        low, high = (middle, high) if both_tails > 2 * tail else (low, middle)
    return math.exp(low)


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, summed as a hypergeometric series."""
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    total = term = 1.0
    n = 0
    while term > 1e-15 * total:
        term *= x * (a + b + n) / (a + 1 + n)
        total, n = total + term, n + 1
    return total * math.exp(scale + a * math.log(x) + b * math.log1p(-x))


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """The sign test's 95% interval for a median. Below six samples it is only their range."""
    ordered, count = sorted(samples), len(samples)
    cut, ways = 0, 1 + count
    while 40 * ways <= 2**count:  # each tail may hold 2.5%, or one in 40, of the outcomes
        cut += 1
        ways += math.comb(count, cut + 1)
    return ordered[cut], ordered[-1 - cut]


def relative_spread(samples: Sequence[float]) -> float:
    """The standard deviation as the MAD estimates it, as a share of the median."""
    centre = median(samples)
    return (
        median(abs(sample - centre) for sample in samples) / _NORMAL_MAD / centre if centre else 0.0
    )


def outliers(samples: Sequence[float]) -> list[float]:
    """The samples that lie unusually far from the median."""
    if len(samples) < _FEWEST_FOR_OUTLIERS:
        return []
    centre = median(samples)
    limit = centre * max(_OUTLIER_SCORE * relative_spread(samples), _SMALLEST_OUTLIER)
    return [sample for sample in samples if abs(sample - centre) > limit]
