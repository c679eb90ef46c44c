"""The part of an audit's report that says what to change, and where to look."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from tare.audit.actions.remedies import HOSTS
from tare.audit.actions.result import (
    UNRECORDED,
    Action,
    ContextCurve,
    FixedPromptLine,
    LostCacheCause,
    Subtotal,
)
from tare.audit.result import AuditResult, CarriedCost
from tare.audit.retention import deletion_warning
from tare.conversation.record import ItemKind
from tare.reporting import Bars, Block, Curve, Listing, Notes, Paragraph, Table, section
from tare.wording import counted, dollars, listed, per_cent

SMALLEST_SHARE = 1.0
"""An action that cost less than this per cent of the bill stays off the screen."""
_ROWS_SHOWN = 15
"""The report lists this many projects, and the result file all of them."""
_ITEMS_SHOWN = 45
"""The fixed prompt has many small items, and a reader wants to find each skill among them."""
_BARS_SHOWN = 31
"""A month of days is the most that a chart shows well."""


def share_of(result: AuditResult, spent: Action | LostCacheCause | Subtotal) -> float | None:
    if spent.tokens is None or (result.priced and spent.cost_usd is None):
        return None
    return result.share(CarriedCost(tokens=spent.tokens, cost_usd=spent.cost_usd or 0))


def ranked(result: AuditResult) -> list[Action]:
    found = [x for x in result.actions or () if x.tokens is not None]
    return sorted(found, key=lambda x: -(share_of(result, x) or 0))


def _figures(result: AuditResult, spent: Action | LostCacheCause | Subtotal) -> tuple[str, str]:
    share = share_of(result, spent)
    size = dollars(spent.cost_usd) if result.priced else f"{spent.tokens:,}"
    return size, "-" if share is None else per_cent(share)


def _figure_titles(result: AuditResult) -> tuple[str, str]:
    return "Cost" if result.priced else "Tokens", "Share"


def actions_section(result: AuditResult) -> list[Block]:
    if result.actions is None:
        if not result.attribution:  # only the totals were asked for
            return []
        older = "Not recorded: an older tare made this result. Audit again."
        return section("What to change", Paragraph(older))
    actions = ranked(result)
    rows = [
        (f"{rank}. {x.title}", *_figures(result, x), dollars(x.saving_usd))
        for rank, x in enumerate(actions, 1)
    ]
    meaning = (
        "A cost is what the problem came to. It is no saving, since a step has a price of its own. "
        "These overlap, so do not add them up."
    )
    missing = [f"{x.title}: {UNRECORDED}. {x.evidence}" for x in result.actions if x.tokens is None]
    blocks: list[Block] = [
        Table(("Problem", *_figure_titles(result), "The step would have saved"), rows),
        Paragraph(meaning if rows else "Nothing was found to change."),
        Notes([*missing, *deletion_warning(result)]),
    ]
    for rank, action in enumerate(actions, 1):
        blocks += section(f"{rank}. {action.title}", *_detail(result, action), level=3)
    return section("What to change (estimated)", *blocks)


def _detail(result: AuditResult, action: Action) -> Iterator[Block]:
    yield Paragraph(action.evidence)
    if len(action.causes) > 1:
        rows = [
            (x.name, x.after or "", f"{x.count:,}", *_figures(result, x)) for x in action.causes
        ]
        yield Table(("Cause", "Mostly after", "Times", *_figure_titles(result)), rows, 2)
    several = len(result.history.transcripts) > 1
    for step in action.steps:
        host = HOSTS.get(step.host, "Your app")
        yield Paragraph(f"{host}: {step.text}" if several else step.text)
        yield Listing(step.paste, step.language)


def spending_section(result: AuditResult) -> list[Block]:
    if not (spending := result.spending):
        return []
    titles = "Requests", *_figure_titles(result)
    projects = [(x.name, f"{x.requests:,}", *_figures(result, x)) for x in spending.projects]
    if more := projects[_ROWS_SHOWN:]:
        projects[_ROWS_SHOWN:] = [(f"{len(more)} more, in the result file", "", "", "")]
    sessions = [
        (
            *(x.name, x.project, x.day or UNRECORDED),
            *(f"{x.largest_context:,}", f"{x.requests:,}", *_figures(result, x)),
        )
        for x in spending.conversations
    ]
    return section(
        "Where to look",
        _days(result, spending.days),
        Table(("Project", *titles), projects),
        Table(("Dearest sessions", "Project", "Began", "Largest context", *titles), sessions, 3),
        *(_curve(spending.dearest) if spending.dearest else ()),
    )


def _days(result: AuditResult, days: Sequence[Subtotal]) -> Bars:
    """Draws the bill by day, or for a long period by week or by month."""
    for period in ("day", "week", "month"):
        bars: dict[str, float] = {}
        for day in days:
            label = day.name if day.name == UNRECORDED else _start_of(period, day.name)
            bars[label] = bars.get(label, 0) + (
                (day.cost_usd or 0) if result.priced else day.tokens
            )
        if len(bars) <= _BARS_SHOWN:
            break
    measure, unit = ("Cost", "dollars") if result.priced else ("Tokens", "tokens")
    return Bars(f"{measure} by {period}", unit, list(bars.items()))


def _start_of(period: str, day: str) -> str:
    if period == "week":
        start = date.fromisoformat(day)
        return (start - timedelta(days=start.weekday())).isoformat()
    return day[:7] if period == "month" else day


def _curve(curve: ContextCurve) -> Iterator[Block]:
    breaks = dict(curve.breaks)
    spikes = [breaks.get(at, 0) for at in range(len(curve.contexts))] if breaks else []
    if chart := Curve(
        "Context in the dearest session", "request", "tokens", curve.contexts, spikes
    ):
        yield chart
        marks = " Each orange spike is a cache break, as tall as what was paid for again."
        yield Paragraph(
            f"The blue line is what each request of session {curve.session} sent."
            + (marks if breaks else " Its cache never broke.")
        )


def fixed_prompt_section(result: AuditResult) -> list[Block]:
    if result.actions is None:
        return []
    title = "The fixed prompt, item by item (estimated)"
    if not (lines := result.fixed_prompt):
        return section(
            title, Paragraph("Not recorded: these transcripts do not list what it held.")
        )
    groups: dict[tuple[str, str], list[FixedPromptLine]] = {}
    for line in lines:
        groups.setdefault((line.host, _item_name(line)), []).append(line)
    dearest = sorted(
        groups.items(), key=lambda x: -sum(_cost_or_tokens(result, line) for line in x[1])
    )
    rows = [(item, HOSTS.get(host, host), *_item_figures(group)) for (host, item), group in dearest]
    header = "Item", "Host", "Tokens a request", "Requests", "Cost", "Used"
    notes = [
        f"{HOSTS[host]}: {UNRECORDED} for {listed(kinds)}."
        for host in result.history.transcripts
        if host in HOSTS and (kinds := _unrecorded_kinds(host, lines))
    ]
    if more := rows[_ITEMS_SHOWN:]:
        notes.append(f"The result file lists {counted(len(more), 'cheaper item')}.")
    return section(title, Table(header, rows[:_ITEMS_SHOWN], (0, 1, 5)), Notes(notes))


def _item_name(line: FixedPromptLine) -> str:
    if not line.name:
        return line.kind
    return f"built-in {line.kind}s" if line.built_in else f"{line.kind} {line.name}"


def _cost_or_tokens(result: AuditResult, line: FixedPromptLine) -> float:
    return (line.cost_usd or 0) if result.priced else line.tokens_a_request * line.requests


def _item_figures(group: Sequence[FixedPromptLine]) -> tuple[str, str, str, str]:
    requests = max(x.requests for x in group)
    tokens = sum(x.tokens_a_request * x.requests for x in group) / requests
    costs = [x.cost_usd for x in group if x.cost_usd is not None]
    used = {None: "", True: "yes", False: "never"}[group[0].used]
    if len(group) > 1:
        used = f"{sum(bool(x.used) for x in group)} of {len(group)}"
    return f"{tokens:,.0f}", f"{requests:,}", dollars(sum(costs) if costs else None), used


def _unrecorded_kinds(host: str, lines: Sequence[FixedPromptLine]) -> list[str]:
    found = {x.kind for x in lines if x.host == host}
    return [f"the {kind}" for kind in (ItemKind.PROMPT, ItemKind.TOOLS) if kind not in found]
