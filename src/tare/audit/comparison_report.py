"""The comparison of two audits, laid out once for Markdown and the terminal."""

from collections.abc import Iterator, Sequence

from tare.audit.actions.result import TOPICS, UNRECORDED
from tare.audit.comparison import ActionShare, AuditComparison, AuditPeriod
from tare.audit.setting_changes import SettingChange, SettingKey
from tare.histories.agents import AGENTS
from tare.reporting import Answer, Block, Notes, Table, to_markdown
from tare.wording import counted, dollars, listed, per_cent

_SETTINGS: dict[SettingKey, str] = {
    "compact-at": "compaction",
    "cache": "the cache's lifetime",
    "output-cap": "the size of shell results",
    "unused": "the unused add-ons",
    "model": "the model",
}
_UNPAIRED = (
    "The periods are unpaired: the work differed too, so a lower bill or share shows no saving."
)
_MOST_CHANGES_BESIDE_SHARES = 1
"""With more, the terminal has no room for the table of shares."""


def render_audit_comparison(result: AuditComparison) -> str:
    return to_markdown("Two audits", comparison_layout(result))


def comparison_layout(result: AuditComparison) -> Iterator[Block]:
    changed = [x for x in result.settings if x.verdict == "changed"]
    several = len({x.host for x in result.settings}) > 1
    yield Answer(_answer(result, changed, several))
    header = "Setting", "Before", "After", "Cost with the old setting"
    rows = [(_capital(_name(x, several)), x.before, x.after, _extra(x)) for x in changed]
    yield Table(header, rows, 4, where="both")
    yield Notes(list(_settings_notes(result, changed, several)), where="both")
    rest = [
        (_capital(_name(x, several)), x.before, x.after, x.verdict)
        for x in result.settings
        if x.verdict != "changed"
    ]
    yield Table(("Setting", "Before", "After", "Verdict"), rest, 4)
    shares = [
        (
            TOPICS[x.id],
            _cell(x.before),
            _cell(x.after),
            "-" if x.points is None else f"{round(x.points, 1) + 0.0:+.1f}",
        )
        for x in result.actions
    ]
    yield Table(
        (f"Share of {result.shares_of}", "Before", "After", "Points"),
        shares,
        where="both" if len(changed) <= _MOST_CHANGES_BESIDE_SHARES else "report",
    )
    notes = [_describe("Before", result.before), _describe("After", result.after), _UNPAIRED]
    if _overlap(result.before, result.after):
        notes.append("The periods overlap. Part them with --until and --since on tare audit.")
    if any(all(getattr(x, side) is None for x in result.actions) for side in ("before", "after")):
        notes.append(
            "An audit by tare 0.1.0, with --totals or of no requests has no actions: audit again."
        )
    elif not result.settings:
        notes.append("Settings are compared only for an agent that this tare found in both audits.")
    yield Notes(notes, where="both")


def _answer(result: AuditComparison, changed: Sequence[SettingChange], several: bool) -> str:
    if changed:
        return f"A change took effect in {listed(_name(x, several) for x in changed)}."
    opening = "No setting is seen to have changed. " if result.settings else ""
    known = [x for x in result.actions if x.points is not None]
    if not known:
        return f"{opening}No action is recorded in both audits, so there is nothing to compare."
    most = max(known, key=lambda x: abs(x.points or 0))
    if not round(most.points or 0, 1):
        return f"{opening}No recorded action's share of {result.shares_of} changed."
    way = "fell" if (most.points or 0) < 0 else "rose"
    return (
        f"{opening}{TOPICS[most.id]} {way} from {_cell(most.before)} to {_cell(most.after)} of "
        f"{result.shares_of}, which other work alone could explain."
    )


def _name(change: SettingChange, with_host: bool) -> str:
    host = AGENTS[change.host].title if change.host in AGENTS else "your app"
    return f"{_SETTINGS[change.key]} ({host})" if with_host else _SETTINGS[change.key]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _extra(change: SettingChange) -> str:
    if not (extra := change.extra_usd):
        return "unknown"
    if extra.low * extra.high < 0:
        return f"{dollars(-extra.low)} less to {dollars(extra.high)} more"
    sizes = dict.fromkeys(map(dollars, sorted((abs(extra.low), abs(extra.high)))))
    about = "about " if len(sizes) == 1 else ""
    return f"{about}{' to '.join(sizes)} {'less' if extra.low < 0 else 'more'}"


def _settings_notes(
    result: AuditComparison, changed: Sequence[SettingChange], several: bool
) -> Iterator[str]:
    if any(x.extra_usd for x in changed):
        yield "The last column simulates the later period's own work under the earlier setting."
    if asks := [x for x in changed if x.earlier_value and not x.extra_usd]:
        flags = " ".join(dict.fromkeys(f"--what-if {x.key}={x.earlier_value}" for x in asks))
        yield f"To price the rest, audit the later period with {flags}."
    for verdict, opening in ("same", "Unchanged"), ("unknown", "Too little to tell"):
        if names := [_name(x, several) for x in result.settings if x.verdict == verdict]:
            yield f"{opening}: {listed(names)}."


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
