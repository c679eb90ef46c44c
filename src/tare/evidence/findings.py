"""What stands behind a verdict in an audit's result. Amounts are in per cent of the bill."""

import msgspec

from tare.evidence.verdict import Verdict


class FamilyFindings(msgspec.Struct, frozen=True, kw_only=True):
    """Counts are of the sample, and amounts are scaled up to the history."""

    family: str
    tried: int
    cut: int
    checked: int
    """The cuts that were tested: emptying the result would have lost a needed mark."""
    missed: int
    taken_off: float
    misses_cost: float
    untested_cost: float = 0.0
    """What the other cuts likely cost, at the rate at which the tested ones missed."""
    calls_cost: float = 0.0
    """Longer calls, and the requests that a hook's refusal adds."""

    @property
    def likely_saving(self) -> float:
        return self.taken_off - self.misses_cost - self.untested_cost - self.calls_cost


class MissRate(msgspec.Struct, frozen=True, kw_only=True):
    """The sample's cuts of one depth, by one saver."""

    saver: str
    depth: str
    cut: int
    tested: int
    missed: int
    """Of those that were tested."""


class SaverFindings(msgspec.Struct, frozen=True, kw_only=True):
    version: str = ""
    reach: float
    replayed: float = 0.0
    """The part of its reach whose text could go through it."""
    standing: float | None = None
    loaded_schemas: float = 0.0
    """What more would stand if the host loaded its MCP schemas up front."""
    results: int = 0
    """All those within its reach."""
    tried: int = 0
    stretches: int = 0
    """How many a proxy was sent."""
    failures: int = 0
    """The calls on which it crashed. Each counts as a miss."""
    families: tuple[FamilyFindings, ...] = ()
    unreplayed: dict[str, float] = {}
    """By family, what could not go through it."""
    miss_rates: tuple[MissRate, ...] = ()
    always_called: Verdict | None = None
    """A sandbox's range if the agent sent it every result, and wrote no filter of its own."""
    strategy: str = ""
    """The way of calling it that did best."""
    other_strategies: dict[str, str] = {}
    """Each with its range, in words."""
    caveat: str = ""
