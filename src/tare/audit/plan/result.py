"""The plan's part of an audit's result. Savings are in per cent of the whole bill."""

import msgspec

TOP_SESSIONS = 3
"""`top_three_share` is of this many sessions. It shows a saving that rests on a few."""
UNUSED = "drop-unused"
"""The key of the what-if that leaves out unused skills, agents and MCP servers."""


class WhatIf(msgspec.Struct, frozen=True, kw_only=True):
    """One change to one agent's settings, priced alone. Positive saves, and None is unknown."""

    host: str
    key: str
    value: int | str
    low: float | None = None
    likely: float | None = None
    high: float | None = None
    saving_usd: float | None = None
    """The dollars saved in the likely case."""
    advised: bool = False
    asked: bool = False
    """Whether it is the user's own choice, from --what-if."""
    with_subagents: bool = True
    setting: str = ""
    """The entries that bring it about, on one line. Empty if tare has tried none."""
    note: str = ""
    """Why it is not advised, or what the figures rest on."""


class SettingsText(msgspec.Struct, frozen=True):
    """The entries to paste into one agent's settings file."""

    host: str
    file: str
    paste: str


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The advised changes, or those asked for, simulated together."""

    low: float
    likely: float
    high: float
    saving_usd: float | None
    """The dollars saved in the likely case. None if most tokens have no price."""
    settings: tuple[SettingsText, ...] = ()
    compactions: int | None = None
    """How many compactions there would have been, if the plan moves the window."""
    steps_to_erase: int | None = None
    """So many extra steps after each compaction would use up what the window saves."""
    sessions: int = 0
    """How many sessions' bills it changes."""
    top_three_share: float | None = None
    """The per cent of the saving that comes from the three dearest sessions."""


class WindowPoint(msgspec.Struct, frozen=True):
    """What compacting at one size of context would have saved."""

    window: int
    low: float
    likely: float
    high: float


class WindowCurve(msgspec.Struct, frozen=True):
    """The saving of `compact-at` at each window that was tried."""

    host: str
    points: tuple[WindowPoint, ...]
    if_later: tuple[tuple[int, float], ...] = ()
    """The likely saving at windows above the history's own, with its real compactions taken out."""
    smallest_safe: int = 0
    """A smaller window leaves too little room above what a compaction keeps."""
