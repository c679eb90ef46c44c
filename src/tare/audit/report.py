"""An audit's report, laid out once for Markdown and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tare.audit import totals_report
from tare.audit.actions import layout as advice
from tare.audit.actions.screen import actions_on_screen
from tare.audit.plan import report as plan
from tare.audit.result import AttributionLine, AuditResult, CarriedCost, HistorySummary
from tare.audit.savers_report import savers_section
from tare.histories.transcript import RECORDING
from tare.reporting import Answer, Bars, Block, Notes, Paragraph, Table, section, to_markdown
from tare.wording import counted, dollars, per_cent

_LINES_SHOWN = 15
"""A longer table ends in one row for the rest, which the result file lists."""
_SUBSCRIPTION = " On a subscription you pay in limits, and the dollars only measure use."
_METHOD = (
    "Totals are the provider's counts, each request once.",
    "The growth of the context between two requests is split by size among the texts added. "
    "Growth that they are too small to explain is not attributed.",
    "A text is charged for each request that carried it, at that request's cache prices, "
    "until a compaction. Each subagent has a context of its own.",
)


def render(result: AuditResult) -> str:
    return to_markdown("Audit", layout(result))


def layout(result: AuditResult, *, savers_named: bool = False) -> Iterator[Block]:
    """`savers_named` is for a result so far: it keeps room on the screen for the savers' table."""
    savers_named = savers_named or bool(result.outlook and result.outlook.asked_for)
    says_dollars = result.priced and not result.plan  # a plan has its own words on subscriptions
    yield Answer(plan.answer(result))
    yield Notes(list(totals_report.caveats(result)), where="both")
    yield Paragraph(_scope(result.history) + (_SUBSCRIPTION if says_dollars else ""))
    yield from plan.plan_section(result, brief=savers_named)
    yield from advice.actions_section(result)
    yield from advice.spending_section(result)
    if result.totals.tokens:
        table = totals_report.totals_table(result)
        if result.actions is None:
            table = replace(table, where="both", screen_columns=range(7))
        yield from section("What was paid, by model (the provider's counts)", table)
    yield from _where_it_went(result)
    yield from advice.fixed_prompt_section(result)
    yield from actions_on_screen(result)
    yield from savers_section(result)
    method = _METHOD if result.attribution else _METHOD[:1]
    made = f"tare {result.tare_version}, {result.created}."
    yield from section("Method and versions", Notes([*method, *totals_report.notes(result), made]))


def _scope(history: HistorySummary) -> str:
    kinds = {x if x == RECORDING else f"{x} transcript": n for x, n in history.transcripts.items()}
    files = " and ".join(counted(n, kind) for kind, n in kinds.items())
    text = f"{counted(history.conversations, 'conversation')} in {files or 'no transcripts'}"
    if history.first_day:
        days = sorted({history.first_day, history.last_day or history.first_day})
        text += f", {' to '.join(days)}"
    if history.project:
        text += f", in project {history.project}"
    events = {"subagent": history.subagents, "compaction": history.compactions}
    extras = " and ".join(counted(count, noun) for noun, count in events.items() if count)
    return f"{text}, with {extras}." if extras else f"{text}."


def _where_it_went(result: AuditResult) -> list[Block]:
    if not (went := result.attribution):
        return []
    unit = f"per cent of {'the bill' if result.priced else 'all tokens'}"
    return section(
        "Where it went (estimated)",
        Bars("Where it went", unit, [(x.name, result.share(x.carried)) for x in went.parts]),
        _lines(result, "Part", went.parts, of_results=False),
        _lines(result, "Tool", went.tools),
        _lines(result, "Command family", went.families),
    )


def _lines(
    result: AuditResult, title: str, lines: Sequence[AttributionLine], *, of_results: bool = True
) -> Table:
    if len(lines) > _LINES_SHOWN:
        lines = [*lines[: _LINES_SHOWN - 1], _merged(lines[_LINES_SHOWN - 1 :])]
    rows = [
        [
            x.name,
            *([f"{x.count:,}"] if of_results else []),
            f"{x.entered_tokens:,}",
            f"{x.carried.tokens:,}",
            dollars(x.carried.cost_usd if result.priced else None),
            per_cent(result.share(x.carried)),
        ]
        for x in lines
    ]
    counts = ["Results"] if of_results else []
    return Table([title, *counts, "Tokens once", "Tokens as carried", "Cost", "Share"], rows)


def _merged(lines: Sequence[AttributionLine]) -> AttributionLine:
    return AttributionLine(
        name=f"{len(lines)} more",
        count=sum(x.count for x in lines),
        entered_tokens=sum(x.entered_tokens for x in lines),
        carried=CarriedCost(
            tokens=sum(x.carried.tokens for x in lines),
            cost_usd=sum(x.carried.cost_usd for x in lines),
        ),
    )
