"""What stands behind a verdict in an audit's result. Amounts are in per cent of the bill."""

import msgspec


class FamilyFindings(msgspec.Struct, frozen=True, kw_only=True):
    """Counts are of the sample, and amounts are scaled up to the history."""

    family: str
    tried: int
    cut: int
    checked: int
    """Of those that were cut."""
    missed: int
    taken_off: float
    misses_cost: float


class SaverFindings(msgspec.Struct, frozen=True, kw_only=True):
    version: str = ""
    reach: float
    replayed: float = 0.0
    """The part of its reach whose text could go through it."""
    standing: float | None = None
    results: int = 0
    """All those within its reach."""
    tried: int = 0
    stretches: int = 0
    """How many a proxy was sent."""
    failures: int = 0
    """The calls on which it crashed. Each counts as a miss."""
    families: tuple[FamilyFindings, ...] = ()
    strategy: str = ""
    """The way of calling it that did best."""
    other_strategies: dict[str, str] = {}
    """Each with its range, in words."""
    caveat: str = ""
