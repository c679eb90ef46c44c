"""A saver's range, in per cent of the bill, and the verdict that follows from it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from tare.evidence.trials import BilledTrial, trials_of

MARGIN = 5.0
"""A saving under this per cent of the bill does not count: one more step in twenty erases it."""

Doubt = Literal["unchecked", "unreplayed", "optional", "prose", "sampling", "schemas"]
"""An assumption that widens a range. Only release 0.2.0 wrote `schemas`."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """What a saver takes off the bill, in per cent, if the agent takes the same steps.

    A figure that is unknown is None.
    """

    low: float | None
    likely: float | None = None
    """The saving with what its hooks enforce, and no more. None for a bound, and in 0.2.0."""
    high: float | None
    verdict: Literal["saves", "costs", "no-gain", "unclear"]
    savers: tuple[str, ...] = ()
    """The savers that it is about."""
    misses: int = 0
    replayed: bool = True
    """False where no text went through the saver."""
    doubts: dict[Doubt, float] = {}
    """How many points of the range's width each assumption accounts for."""
    optional: bool = False
    """It is a tool that the agent may ignore, so `high` is the most that it could save."""
    high_as_installed: float | None = None
    """The high end if the agent never calls optional tools. None if there are none."""
    trials: tuple[BilledTrial, ...] = ()
    overruled_by: BilledTrial | None = None
    """The billed trial that turned `saves` into `unclear`."""
    fault: str | None = None

    @property
    def widest(self) -> Doubt | None:
        """The assumption that accounts for most of the range's width."""
        return max(self.doubts, key=self.doubts.__getitem__, default=None)

    @property
    def is_bound(self) -> bool:
        """Whether only its high end is known."""
        return self.low is None or (self.likely is None and not self.replayed)


def verdict_of(
    savers: Sequence[str],
    *,
    standing: float | None,
    saved: float | None = None,
    likely_misses: float = 0.0,
    unchecked: float = 0.0,
    unreplayed: float = 0.0,
    prose: float = 0.0,
    error: float = 0.0,
    used_well: float | None = None,
    has_optional_tools: bool = False,
    replayed: bool = True,
    misses: int = 0,
    trials: Sequence[BilledTrial] | None = None,
) -> Verdict:
    """A range from its parts, each in per cent of the bill.

    `standing` is paid whether or not a saver is called; None if it is unknown. `saved` is what
    the hooks took off, misses paid; None if that is unknown. The cuts that nothing tested likely
    cost `likely_misses`, and at worst `unchecked`. `unreplayed` and `prose` may vanish or stay.
    `error` is the sample's, either way. `used_well` is the most that an optional tool could take
    off; a stack only says that it `has_optional_tools`. `trials` default to those that ship for
    these savers.
    """
    net = (saved or 0.0) - (standing or 0.0)
    high = net + unreplayed + prose + error
    at_best = high if used_well is None else max(high, used_well - (standing or 0.0))
    doubts: dict[Doubt, float] = {
        "unchecked": unchecked,
        "unreplayed": unreplayed,
        "optional": at_best - high,
        "prose": prose,
        "sampling": 2 * error,
    }
    return with_decision(
        Verdict(
            low=None if standing is None else net - unchecked - error,
            likely=None if standing is None or saved is None else net - likely_misses,
            high=at_best,
            verdict="unclear",
            savers=tuple(sorted(savers)),
            misses=misses,
            replayed=replayed and saved is not None,
            doubts=doubts,
            optional=used_well is not None,
            high_as_installed=high if has_optional_tools or used_well is not None else None,
            trials=trials_of(*savers) if trials is None else tuple(trials),
        )
    )


def with_decision(found: Verdict) -> Verdict:
    """Rounds the figures, and sets the verdict that they and the billed trials give."""
    low, high = _rounded(found.low), _rounded(found.high)
    saves = low is not None and low > MARGIN
    dearer = [trial for trial in found.trials if saves and trial.low_pct > 0]
    if saves and not dearer:
        verdict = "saves"
    elif high is None or high >= MARGIN:
        verdict = "unclear"
    else:
        verdict = "costs" if high < -MARGIN else "no-gain"
    return replace(
        found,
        low=low,
        likely=_rounded(found.likely),
        high=high,
        high_as_installed=_rounded(found.high_as_installed),
        verdict=verdict,
        doubts=_that_matter(found.doubts),
        overruled_by=max(dearer, key=lambda trial: trial.low_pct, default=None),
    )


def fault_verdict(
    savers: Sequence[str], fault: str, trials: Sequence[BilledTrial] | None = None
) -> Verdict:
    """Gives the verdict, with no range, on a saver that could not be started or that broke."""
    return Verdict(
        low=None,
        high=None,
        verdict="unclear",
        savers=tuple(sorted(savers)),
        replayed=False,
        trials=trials_of(*savers) if trials is None else tuple(trials),
        fault=fault,
    )


def _rounded(per_cent: float | None) -> float | None:
    return None if per_cent is None else round(per_cent, 2) + 0.0  # which turns -0.0 into 0.0


def _that_matter(doubts: Mapping[Doubt, float]) -> dict[Doubt, float]:
    return {name: round(width, 2) for name, width in doubts.items() if round(width, 2)}
