"""Whether a setting changed between two audits, judged by what the requests show.

The work differs between any two periods, so each rule asks for a sign that other work alone
would not give. Without one the answer is "unknown".
"""

import math
from collections.abc import Iterator
from statistics import median
from typing import Literal

import msgspec
from msgspec.structs import replace

from tare.audit.actions.result import FixedPromptLine
from tare.audit.observed import ObservedSettings
from tare.audit.plan.result import WindowCurve
from tare.audit.result import AuditResult
from tare.conversation.record import ItemKind
from tare.wording import counted

SettingKey = Literal["compact-at", "cache", "output-cap", "unused", "model"]

_WINDOW_TOLERANCE = 1.2
"""Compactions at one setting lie within this factor: each comes a step of some size early."""
_MOST_PASSING = 0.25
"""A size is the setting only if contexts passed it at most this often for each compaction."""
_MOSTLY = 0.8
"""A lifetime or a model is the period's if it has this share of the writes or the requests."""
_FEWEST_WRITTEN = 10_000
"""Less than one conversation's fixed prompt says nothing of the cache's lifetime."""
_MOST_CHANCE = 1e-6
"""A cap is reported only if luck is less likely than this to explain the sizes.

It is so small because large results come in runs.
"""
_CAP_GAP = 1.5
"""A result counts as past the other period's cap only if it is this many times as large."""
_LISTED = (ItemKind.SKILL, ItemKind.AGENT, ItemKind.SERVER)


class CostUnderEarlier(msgspec.Struct, frozen=True):
    """What the later period would have cost more under the earlier setting, in dollars."""

    low: float
    likely: float
    high: float


class SettingChange(msgspec.Struct, frozen=True):
    """How one setting compares between two periods."""

    host: str
    key: SettingKey
    verdict: Literal["changed", "same", "unknown"]
    before: str
    after: str
    earlier_value: int | str | None = None
    """The earlier setting as `--what-if` takes it, where that can price it."""
    extra_usd: CostUnderEarlier | None = None


def setting_changes(old: AuditResult, new: AuditResult) -> Iterator[SettingChange]:
    """Compares the settings of each host that both audits observed."""
    earlier = {x.host: x for x in old.observed}
    for after in new.observed:
        if before := earlier.get(after.host):
            yield _window(before, after, new)
            if before.written_tokens or after.written_tokens:
                yield _priced(_lifetime(before, after), new)
            yield _output_cap(before, after)
            yield _unused(before, after, old, new)
            yield _priced(_model(before, after), new)


def _priced(change: SettingChange, later: AuditResult) -> SettingChange:
    """Adds what the earlier setting would have cost, if the later audit has that what-if."""
    wanted = change.host, change.key, change.earlier_value
    for x in later.what_ifs if change.verdict == "changed" else ():
        if (x.host, x.key, x.value) == wanted and x.likely is not None:
            return replace(change, extra_usd=_extra(later, x.low, x.likely, x.high))
    return change


def _extra(
    later: AuditResult, low: float | None, likely: float, high: float | None
) -> CostUnderEarlier | None:
    """Turns savings, in per cent of the later bill, into extra dollars."""
    if not later.priced or low is None or high is None:
        return None
    usd = (round(-x * later.known_cost / 100, 8) + 0.0 for x in (high, likely, low))
    return CostUnderEarlier(*usd)


def _window(before: ObservedSettings, after: ObservedSettings, later: AuditResult) -> SettingChange:
    old, new = _window_of(before), _window_of(after)
    words = _window_words(before, old), _window_words(after, new)
    changed = SettingChange(after.host, "compact-at", "changed", *words)
    curve = next((x for x in later.windows if x.host == after.host), WindowCurve(after.host, ()))
    if new and _passed(before, new):
        # With no compactions of its own, the earlier window is only known to be past its contexts.
        least = old / _WINDOW_TOLERANCE if old else before.largest_contexts[0]
        most = old * _WINDOW_TOLERANCE if old else math.inf
        if savings := [saved for window, saved in curve.if_later if least <= window <= most]:
            return replace(changed, extra_usd=_extra(later, min(savings), savings[0], max(savings)))
        return changed
    if old and _passed(after, old):
        changed = _priced(replace(changed, earlier_value=old), later)
        near = min(curve.points, key=lambda x: abs(x.window - old), default=None)
        if (
            near
            and not changed.extra_usd
            and old / _WINDOW_TOLERANCE <= near.window <= old * _WINDOW_TOLERANCE
        ):
            return replace(changed, extra_usd=_extra(later, near.low, near.likely, near.high))
        return changed
    return replace(changed, verdict="same" if old and new else "unknown")


def _window_of(period: ObservedSettings) -> int | None:
    """The size at which the host compacted at least twice, and which contexts rarely passed."""
    for top in period.compacted_at:
        near = [x for x in period.compacted_at if top / _WINDOW_TOLERANCE <= x <= top]
        # A session that began before the change may pass it, but not many.
        if len(near) >= 2 and _passed(period, top) <= _MOST_PASSING * len(near):
            return round(round(median(near)), -3)
    return None


def _passed(period: ObservedSettings, window: int) -> int:
    return sum(x > _WINDOW_TOLERANCE * window for x in period.largest_contexts)


def _window_words(period: ObservedSettings, window: int | None) -> str:
    if window:
        return f"at about {window:,} tokens"
    return f"contexts grew to {round(period.largest_contexts[0], -3):,}"


def _lifetime(before: ObservedSettings, after: ObservedSettings) -> SettingChange:
    old, new = _lifetime_of(before), _lifetime_of(after)
    words = {"5m": "5 minutes", "1h": "1 hour", "mixed": "mixed", None: "too few writes"}
    if {old, new} & {"mixed", None}:
        return SettingChange(after.host, "cache", "unknown", words[old], words[new])
    verdict: Literal["changed", "same"] = "same" if old == new else "changed"
    return SettingChange(after.host, "cache", verdict, words[old], words[new], old)


def _lifetime_of(period: ObservedSettings) -> str | None:
    if period.written_tokens < _FEWEST_WRITTEN:
        return None
    share = period.written_for_an_hour / period.written_tokens
    if share >= _MOSTLY:
        return "1h"
    return "5m" if share <= 1 - _MOSTLY else "mixed"


def _output_cap(before: ObservedSettings, after: ObservedSettings) -> SettingChange:
    """An unchanged cap leaves no sign, since no result may have reached it."""
    changed = _is_capped(after, before) or _is_capped(before, after)
    old, new = (
        f"up to {round(x.largest_shell_results[0], -2):,} tokens"
        if x.shell_results
        else "no shell results"
        for x in (before, after)
    )
    return SettingChange(after.host, "output-cap", "changed" if changed else "unknown", old, new)


def _is_capped(period: ObservedSettings, other: ObservedSettings) -> bool:
    if not period.shell_results:
        return False
    ceiling = _CAP_GAP * period.largest_shell_results[0]
    larger = sum(x > ceiling for x in other.largest_shell_results)
    share = other.shell_results / (other.shell_results + period.shell_results)
    return share**larger < _MOST_CHANCE


def _unused(
    before: ObservedSettings, after: ObservedSettings, old: AuditResult, new: AuditResult
) -> SettingChange:
    """Sees whether most of the earlier period's unused items, by their tokens, are gone."""
    lines = [x for x in new.fixed_prompt if x.host == after.host]
    unused = [x for x in old.fixed_prompt if x.host == after.host and _is_optional(x)]
    # A host that lists nothing at all may only have stopped recording its lists.
    if not unused or not any(x.kind in (*_LISTED, ItemKind.TOOLS) for x in lines):
        was = counted(len(unused), "item") if unused else "none recorded"
        return SettingChange(after.host, "unused", "unknown", was, "not recorded")
    carried = {(x.kind, x.name) for x in lines}
    gone = [x for x in unused if (x.kind, x.name) not in carried]
    words = counted(len(unused), "item"), f"{len(unused) - len(gone):,} of them"
    if 2 * _carried_tokens(gone) <= _carried_tokens(unused):
        return SettingChange(after.host, "unused", "same", *words)
    extra = None
    if priced := [x for x in lines if x.cost_usd is not None and x.tokens_a_request]:
        price = sum(x.cost_usd or 0 for x in priced) / _carried_tokens(priced)
        growth = max(x.requests for x in lines) / max(x.requests for x in unused)
        usd = round(price * _carried_tokens(gone) * growth, 8)
        extra = CostUnderEarlier(usd, usd, usd)
    return SettingChange(after.host, "unused", "changed", *words, extra_usd=extra)


def _is_optional(line: FixedPromptLine) -> bool:
    return line.used is False and (not line.built_in or line.kind is ItemKind.SKILL)


def _carried_tokens(lines: list[FixedPromptLine]) -> int:
    return sum(x.tokens_a_request * x.requests for x in lines)


def _model(before: ObservedSettings, after: ObservedSettings) -> SettingChange:
    shares = [x.main_model_requests / x.requests for x in (before, after)]
    old, new = (
        x.main_model if share >= _MOSTLY else f"{share:.0%} {x.main_model}"
        for x, share in zip((before, after), shares, strict=True)
    )
    if min(shares) < _MOSTLY:
        return SettingChange(after.host, "model", "unknown", old, new)
    verdict: Literal["changed", "same"] = "same" if old == new else "changed"
    return SettingChange(after.host, "model", verdict, old, new, old)
