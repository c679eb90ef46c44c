"""One figure on both arms."""

import msgspec


def percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole > 0 else 0.0


class Saving(msgspec.Struct, frozen=True):
    """One count on the baseline and on the stack. A loss is a negative saving."""

    baseline: int
    stack: int
    saved: int
    saved_percent: float

    @classmethod
    def between(cls, baseline: int, stack: int) -> "Saving":
        return cls(baseline, stack, baseline - stack, percent(baseline - stack, baseline))
