"""The search for the window at which an agent should compact."""

from dataclasses import replace
from itertools import pairwise
from statistics import median

import msgspec

from tare.whatifs.change import Case, Saving, saving, saving_in
from tare.whatifs.choices import LARGEST_WINDOW
from tare.whatifs.compact_at import RECOVERY, CompactAt, CompactionSizes
from tare.whatifs.history import AgentHistory

FIRST_WINDOW, WINDOW_STEP = 110_000, 50_000
"""Windows are tried from this size up, in these steps. A smaller one compacts too often."""
SMALL_WINDOWS = 80_000, 50_000
"""These are never advised. They are priced so that the chart shows where a loss begins."""
PUBLISHED_EXTRA_STEPS = 28
"""The extra steps after each compaction in LangWatch's study of one engineer's 873."""
_LEAST_SAVING = 0.05
"""Compacting may harm the work, so a window's worst case must save this share of the bill."""
_NEAR_THE_BEST = 0.8
"""A larger window loses less of the conversation, which is worth a fifth of the saving."""
_LATER_WINDOWS = 160_000, 240_000, 460_000, 960_000
"""About where the agents compact by default, with the usual sizes of context window."""


class WindowPrices(msgspec.Struct, frozen=True):
    """What each window that was tried would have saved, in dollars."""

    savings: dict[int, Saving]
    """The saving at each window, the smallest window first."""
    if_later: dict[int, float]
    """The likely saving of windows above the history's own, which is usually a loss."""


def price_windows(history: AgentHistory, sizes: CompactionSizes) -> WindowPrices:
    largest = max((step.context for step in history.steps), default=0)
    windows = range(FIRST_WINDOW, min(largest, LARGEST_WINDOW), WINDOW_STEP)
    tried = {window: saving(history, [CompactAt(window, sizes)]) for window in windows}
    for window in (x for x in SMALL_WINDOWS if x < largest):
        tried[window] = saving(history, [CompactAt(window, sizes)])
        if tried[window].low < 0:
            break
    timelines = (pairwise(x.steps) for x in history.timelines)
    reached = [x.context for pairs in timelines for x, after in pairs if after.compacted]
    if_later = {
        window: saving_in(history, [CompactAt(window, sizes, keeps_real=False)], Case.LIKELY)
        for window in _LATER_WINDOWS
        if reached and window > median(reached)
    }
    return WindowPrices(dict(sorted(tried.items())), if_later)


class WindowSearch:
    """Chooses the window to advise among those that were priced."""

    def __init__(self, history: AgentHistory, sizes: CompactionSizes, prices: WindowPrices) -> None:
        self._history, self.sizes = history, sizes
        self.savings, self.if_later = prices.savings, prices.if_later
        self.smallest_safe = max(FIRST_WINDOW, round(2 * self._size_after_compacting(), -3))

    def change(self, window: int) -> CompactAt:
        return CompactAt(window, self.sizes)

    def best(self) -> int | None:
        """Gives the window that likely saves most, leaving out the small ones."""
        windows = [x for x in self.savings if x >= FIRST_WINDOW]
        return max(windows, key=lambda x: self.savings[x].likely, default=None)

    def advised(self) -> int | None:
        """The largest safe window whose worst case comes near that of the best safe one."""
        by_saving = sorted(self.savings, key=lambda x: -self.savings[x].low)
        best = next((x for x in by_saving if not self.objection(x)), None)
        if best is None:
            return None
        enough = _NEAR_THE_BEST * self.savings[best].low
        near = [x for x in self.savings if x > best and self.savings[x].low >= enough]
        return next((x for x in reversed(near) if not self.objection(x)), best)

    def objection(self, window: int) -> str:
        """Why a window that was tried is not safe to advise, or nothing if it is."""
        if window < self.smallest_safe:
            return "It leaves too little room above what a compaction keeps."
        if self.savings[window].low < _LEAST_SAVING * self._history.bill:
            return f"Its worst case saves under {_LEAST_SAVING:.0%}."
        wandering = replace(self.change(window), extra_steps=PUBLISHED_EXTRA_STEPS)
        if saving_in(self._history, [wandering], Case.WORST) <= 0:
            return f"It would lose money with {PUBLISHED_EXTRA_STEPS} extra steps a compaction."
        return ""

    def _size_after_compacting(self) -> int:
        long = [x.fixed for x in self._history.steps if x.context > FIRST_WINDOW]
        return round(median(long or [0])) + self.sizes.kept + RECOVERY[Case.LIKELY].reread_tokens
