"""`tare compare` on two audits: the settings that changed, and each action's share of the bill."""

from pathlib import Path
from typing import Literal

import msgspec

from tare.audit.actions.result import TOPICS, ActionId
from tare.audit.result import AuditResult
from tare.audit.setting_changes import SettingChange, setting_changes
from tare.results import ResultFile, read_result


class AuditPeriod(msgspec.Struct, frozen=True):
    """The days that one audit covers, and what was paid in them."""

    first_day: str | None
    last_day: str | None
    requests: int
    tokens: int
    cost_usd: float | None
    """On the models that have a price."""
    unpriced_tokens: int


class ActionShare(msgspec.Struct, frozen=True):
    """What one action's problem cost in one audit."""

    per_cent: float | None
    """None if what it cost has no price."""
    cost_usd: float | None


class ActionShift(msgspec.Struct, frozen=True):
    """One action's share in both audits. A side is None if its audit did not record it."""

    id: ActionId
    before: ActionShare | None
    after: ActionShare | None

    @property
    def points(self) -> float | None:
        before, after = (x.per_cent if x else None for x in (self.before, self.after))
        return None if before is None or after is None else after - before


class AuditComparison(ResultFile, frozen=True, kw_only=True, tag="audit-comparison"):
    """The result of `tare compare` on two audits."""

    before: AuditPeriod
    after: AuditPeriod
    shares_of: Literal["the bill", "all tokens"]
    actions: tuple[ActionShift, ...]
    paired: bool = False
    settings: tuple[SettingChange, ...] = ()


def compare_audits(before: Path, after: Path) -> AuditComparison:
    old, new = (read_result(path, AuditResult) for path in (before, after))
    priced = all(x.priced or not x.totals.tokens for x in (old, new))
    found = {action.id for result in (old, new) for action in result.actions or ()}
    return AuditComparison(
        before=_period(old),
        after=_period(new),
        shares_of="the bill" if priced else "all tokens",
        actions=tuple(
            ActionShift(name, _share(old, name, priced), _share(new, name, priced))
            for name in TOPICS
            if name != "cache-off" or name in found
        ),
        settings=tuple(setting_changes(old, new)),
    )


def _period(result: AuditResult) -> AuditPeriod:
    history, totals = result.history, result.totals
    return AuditPeriod(
        history.first_day,
        history.last_day,
        totals.requests,
        totals.tokens,
        result.known_cost or totals.cost_usd,
        result.unpriced_tokens,
    )


def _share(result: AuditResult, name: ActionId, priced: bool) -> ActionShare | None:
    if result.actions is None:
        return None
    action = next((x for x in result.actions if x.id == name), None)
    if action is None:
        return ActionShare(0.0, 0.0)
    if action.tokens is None:
        return None
    part, whole = (
        (action.cost_usd, result.known_cost) if priced else (action.tokens, result.totals.tokens)
    )
    share = None if part is None or not whole else round(100 * part / whole, 4)
    return ActionShare(share, action.cost_usd)
