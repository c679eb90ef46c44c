"""`tare compare` on two audits: each action's share of the bill, before and after."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from tare.audit.actions.result import TOPICS, UNRECORDED, ActionId
from tare.audit.result import AuditResult
from tare.reporting import Answer, Block, Notes, Table, to_markdown
from tare.results import ResultFile, read_result
from tare.wording import counted, dollars, per_cent

_UNPAIRED = (
    "The two are unpaired: the work differed too, so a change is no proof that a step caused it. "
    "The shares are estimates, and they overlap."
)


class AuditPeriod(msgspec.Struct, frozen=True):
    first_day: str | None
    last_day: str | None
    requests: int
    tokens: int
    cost_usd: float | None
    """On the models that have a price."""
    unpriced_tokens: int


class ActionShare(msgspec.Struct, frozen=True):
    per_cent: float | None
    """None if what it cost has no price."""
    cost_usd: float | None


class ActionShift(msgspec.Struct, frozen=True):
    """A side is None where its audit did not record the action."""

    id: ActionId
    before: ActionShare | None
    after: ActionShare | None

    @property
    def points(self) -> float | None:
        before, after = (x.per_cent if x else None for x in (self.before, self.after))
        return None if before is None or after is None else after - before


class AuditComparison(ResultFile, frozen=True, kw_only=True, tag="audit-comparison"):
    before: AuditPeriod
    after: AuditPeriod
    shares_of: Literal["the bill", "all tokens"]
    actions: tuple[ActionShift, ...]
    paired: bool = False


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


def render_audit_comparison(result: AuditComparison) -> str:
    return to_markdown("Two audits", comparison_layout(result))


def comparison_layout(result: AuditComparison) -> Iterator[Block]:
    yield Answer(_answer(result))
    rows = [
        (
            TOPICS[x.id],
            _cell(x.before),
            _cell(x.after),
            "-" if x.points is None else f"{round(x.points, 1) + 0.0:+.1f}",
        )
        for x in result.actions
    ]
    yield Table((f"Share of {result.shares_of}", "Before", "After", "Points"), rows, where="both")
    notes = [_describe("Before", result.before), _describe("After", result.after), _UNPAIRED]
    if _overlap(result.before, result.after):
        notes.append("The periods overlap. Part them with --until and --since on tare audit.")
    if any(all(getattr(x, side) is None for x in result.actions) for side in ("before", "after")):
        notes.append(
            "An audit by tare 0.1.0, with --totals or of no requests has no actions: audit again."
        )
    yield Notes(notes, where="both")


def _answer(result: AuditComparison) -> str:
    known = [x for x in result.actions if x.points is not None]
    if not known:
        return "No action is recorded in both audits, so there is nothing to compare."
    most = max(known, key=lambda x: abs(x.points or 0))
    if not round(most.points or 0, 1):
        return f"No recorded action's share of {result.shares_of} changed."
    way = "fell" if (most.points or 0) < 0 else "rose"
    return (
        f"{TOPICS[most.id]} changed most: the share of {result.shares_of} {way} "
        f"from {_cell(most.before)} to {_cell(most.after)}."
    )


def _cell(share: ActionShare | None) -> str:
    if share is None:
        return UNRECORDED
    return "no price" if share.per_cent is None else per_cent(share.per_cent)


def _describe(side: str, period: AuditPeriod) -> str:
    paid = f"{dollars(period.cost_usd)} at API prices" if period.cost_usd else ""
    unpriced = f"{period.unpriced_tokens:,} tokens with no price" if period.unpriced_tokens else ""
    days = " to ".join(sorted({day for day in (period.first_day, period.last_day) if day}))
    facts = days, counted(period.requests, "request"), paid, unpriced
    return f"{side}: {', '.join(filter(None, facts))}."


def _overlap(one: AuditPeriod, other: AuditPeriod) -> bool:
    if not (one.first_day and one.last_day and other.first_day and other.last_day):
        return False
    return one.first_day <= other.last_day and other.first_day <= one.last_day
