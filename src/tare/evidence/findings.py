"""What stands behind a verdict in an audit's result. Amounts are in per cent of the bill."""

import msgspec

from tare.evidence.verdict import Verdict


class FamilyFindings(msgspec.Struct, frozen=True, kw_only=True):
    """What a saver did to one family of results, such as those of `git diff`.

    Counts are of the sample, and amounts are scaled up to the history.
    """

    family: str
    tried: int
    cut: int
    checked: int
    """The cuts that were tested: emptying the result would have lost a needed snippet."""
    missed: int
    taken_off: float
    misses_cost: float
    untested_cost: float = 0.0
    """What the other cuts likely cost, at the rate at which the tested ones missed."""
    calls_cost: float = 0.0
    """What longer calls cost, with the requests that a hook's refusal adds."""

    @property
    def likely_saving(self) -> float:
        return self.taken_off - self.misses_cost - self.untested_cost - self.calls_cost


class MissRate(msgspec.Struct, frozen=True, kw_only=True):
    """How often one saver's sampled cuts of one depth lost something."""

    saver: str
    depth: str
    cut: int
    tested: int
    missed: int
    """How many of the tested cuts lost something."""


class SaverFindings(msgspec.Struct, frozen=True, kw_only=True):
    """The figures behind one saver's verdict. Amounts are in per cent of the bill."""

    version: str = ""
    reach: float
    """The cost of all the text that it can touch."""
    replayed: float = 0.0
    """The part of its reach whose text could go through it."""
    standing: float | None = None
    """What it adds whether or not it is called. None if that could not be measured."""
    loaded_schemas: float = 0.0
    """What it would add besides, if the host loaded its MCP schemas up front."""
    results: int = 0
    """How many results are within its reach."""
    tried: int = 0
    stretches: int = 0
    """How many stretches between compactions a proxy was sent."""
    failures: int = 0
    """The calls on which it crashed. Each counts as a miss."""
    families: tuple[FamilyFindings, ...] = ()
    unreplayed: dict[str, float] = {}
    """The cost of the results that could not go through it, by family."""
    miss_rates: tuple[MissRate, ...] = ()
    always_called: Verdict | None = None
    """A sandbox's range if the agent sent it every result, and wrote no filter of its own."""
    strategy: str = ""
    """The way of calling it that did best."""
    other_strategies: dict[str, str] = {}
    """The other ways of calling it, each with its range in words."""
    caveat: str = ""
