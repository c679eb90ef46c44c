"""A saver's range, in per cent of the bill, and the verdict that follows from it."""

import math
from collections.abc import Sequence
from typing import Literal

import msgspec

from tare.evidence.trials import Trial, trials_of

MARGIN = 5.0
"""Per cent of the bill: one more step in twenty erases a saving smaller than this."""
Z_95 = 1.96

Doubt = Literal["unchecked", "unreplayed", "optional", "prose", "sampling", "schemas"]
ASSUMPTIONS: dict[Doubt, str] = {
    "unchecked": "whether the agent needed what it cut",
    "unreplayed": "what it does to results that were not tried",
    "optional": "whether the agent calls it",
    "prose": "how much less the model writes",
    "sampling": "how well the sample stands for the rest",
    "schemas": "whether the host loads its tools up front",
}
"""Each follows the words "it depends on"."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """Per cent off the bill, if the agent takes the same steps. An unknown end is None."""

    low: float | None
    high: float | None
    verdict: Literal["saves", "costs", "no-gain", "unclear"]
    misses: int = 0
    replayed: bool = True
    """False where no text went through the saver, so that the range is only a bound."""
    doubts: dict[Doubt, float] = {}
    """How many points of the range's width each assumption accounts for."""
    optional: bool = False
    """The agent may ignore it."""
    trials: tuple[Trial, ...] = ()
    overruled_by: Trial | None = None
    """The billed trial that turned `saves` into `unclear`."""
    fault: str | None = None

    @property
    def widest(self) -> Doubt | None:
        return max(self.doubts, key=self.doubts.__getitem__, default=None)

    @property
    def range_in_words(self) -> str:
        if self.high is None:
            return "unknown"
        if self.low is None or (not self.replayed and self.high > 0):
            return f"at most {_figure(self.high)}"
        return " to ".join(dict.fromkeys(map(_figure, (self.low, self.high))))

    @property
    def verdict_in_words(self) -> str:
        """Follows the saver's name."""
        if self.fault:
            return "could not be judged"
        if self.overruled_by:
            return f"raised the bill in a trial ({self.overruled_by.name})"
        if self.verdict != "unclear":
            return _WORDS[self.verdict]
        return f"depends on {ASSUMPTIONS[self.widest]}" if self.widest else "is too close to call"

    @property
    def verdict_in_brief(self) -> str:
        """For a table's cell in the terminal."""
        if self.verdict == "unclear" and self.widest and not self.overruled_by:
            return _BRIEFLY["optional" if self.optional else self.widest]
        return self.verdict_in_words


_BRIEFLY = {
    "unchecked": "only if the cuts were not needed",
    "unreplayed": "depends on what was not tried",
    "optional": "only if the agent calls it",
    "prose": "only if the model writes less",
    "sampling": "too close for this sample",
    "schemas": "only if its tools are deferred",
}
_WORDS = {
    "saves": "saves money",
    "costs": "costs more than it saves",
    "no-gain": "saves nothing that matters",
}


def worth(
    savers: Sequence[str],
    *,
    standing: float | None,
    saved: float | None = None,
    unchecked: float = 0.0,
    unreplayed: float = 0.0,
    prose: float = 0.0,
    error: float = 0.0,
    optional: bool = False,
    schemas: float = 0.0,
    misses: int = 0,
    trials: Sequence[Trial] | None = None,
) -> Verdict:
    """The range of one saver, or of a stack. Every amount is in per cent of the bill.

    `standing` is paid whether or not the saver is called; None if it is unknown. `saved` is what
    replay took off, misses paid; None if nothing was replayed. `unchecked` is what further misses
    may cost. `unreplayed` and `prose` may vanish or stay. `error` is the sample's, either way.
    An `optional` saver is a tool that the agent may ignore. `schemas` is what more would stand
    if the host loaded them up front. `trials` default to those that ship for these savers.
    """
    low = (saved or 0.0) - unchecked - error
    high = (saved or 0.0) + unreplayed + prose + error
    doubts: dict[Doubt, float] = {
        "unchecked": unchecked,
        "unreplayed": unreplayed,
        "prose": prose,
        "sampling": 2 * error,
        "schemas": schemas,
    }
    if optional:
        doubts["optional"] = max(low, -high, 0.0)
        low, high = min(low, 0.0), max(high, 0.0)
    low, high = (round(end - (standing or 0.0), 2) + 0.0 for end in (low - schemas, high))
    trials = trials_of(*savers) if trials is None else tuple(trials)
    saves = standing is not None and low > MARGIN
    dearer = [trial for trial in trials if saves and trial.low_pct > 0]
    otherwise: Literal["costs", "no-gain", "unclear"]
    otherwise = "costs" if high < -MARGIN else "no-gain" if high < MARGIN else "unclear"
    return Verdict(
        low=None if standing is None else low,
        high=high,
        verdict="saves" if saves and not dearer else otherwise,
        misses=misses,
        replayed=saved is not None,
        doubts={name: round(width, 2) for name, width in doubts.items() if round(width, 2)},
        optional=optional,
        trials=trials,
        overruled_by=max(dearer, key=lambda trial: trial.low_pct, default=None),
    )


def faulty(savers: Sequence[str], fault: str, trials: Sequence[Trial] | None = None) -> Verdict:
    """A saver that could not be started, or that broke, has no range."""
    trials = trials_of(*savers) if trials is None else tuple(trials)
    return Verdict(
        low=None, high=None, verdict="unclear", replayed=False, trials=trials, fault=fault
    )


def highest_miss_rate(missed: int, checked: int) -> float:
    """The upper end of Wilson's 95% interval, which is 1 when nothing was checked."""
    spread = Z_95 * math.sqrt(missed * (checked - missed) / (checked or 1) + Z_95**2 / 4)
    return min(1.0, (missed + Z_95**2 / 2 + spread) / (checked + Z_95**2))


def _figure(per_cent: float) -> str:
    return f"{round(per_cent, 1) + 0.0:g}%"
