"""The report from top to bottom: the answer, the scenarios' figures, and the method."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tare.evidence import trials_section
from tare.evidence.layout import LEGEND
from tare.hosts.profiles import PROFILES
from tare.reporting import Answer, Bars, Block, Notes, Paragraph, section
from tare.tokens.findings.spread import RERUN_THRESHOLD_PERCENT
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.tokens.report import answer, tables
from tare.tokens.report.notes import notes
from tare.wording import counted, listed, per_cent

_ROOM_FOR_NOTES = 5
"""The lines of the screen that the answer, the table and the advice leave free."""
_VERDICTS_LEGEND = (
    "A negative number of tokens is a cost. Tokens are each saver's part of the stack's. Its "
    "effect on a real bill is for it alone, and is explained under “On real work”."
)
_SCENARIOS_LEGEND = (
    "The baseline is the run without savers. Standing cost is what is loaded besides the calls: "
    "instructions, tools and what hooks say. A recovered scenario paid for a retry."
)


def layout(summary: Summary) -> Iterator[Block]:
    yield Answer(summary.headline)
    qualifications = notes(list(answer.qualifications(summary)), _ROOM_FOR_NOTES)
    if isinstance(summary, LoneArm):
        yield from (*_lone_arm(summary), *qualifications)
    elif not summary.scenarios:
        yield from qualifications
    else:
        total = summary.total
        counts = f"{total.baseline:,} tokens without the stack, {total.stack:,} with it"
        yield Paragraph(f"That is {counts}.", where="both")
        yield from (tables.verdicts(summary), Paragraph(_VERDICTS_LEGEND), *qualifications)
        yield Notes(answer.advice(summary), where="both")
        yield from _scenarios(summary)
        yield from _real_work(summary)
    servers = tables.servers(summary), Notes(_server_notes(summary), where="both")
    yield from section("What MCP servers cost before any call", *servers)
    yield from section("Method and versions", Notes(_method(summary)), tables.versions(summary))


def _lone_arm(arm: LoneArm) -> Iterator[Block]:
    table, totals = tables.lone_arm(arm), arm.repeat_totals
    yield table
    yield replace(table, header=["", *table.header[1:]], rows=table.rows[-1:], where="screen")
    if len(totals) > 1:
        spread = f"{min(totals):,} to {max(totals):,} tokens"
        yield Paragraph(f"Over {len(totals)} runs the total was {spread}.", where="both")
    other = "stack" if arm.mode == "baseline" else "baseline"
    step = f"For the saving, give tare report this result and that of --mode {other}."
    yield Paragraph(step, where="both")


def _scenarios(summary: Comparison) -> Iterator[Block]:
    source = summary.token_source
    bars = [
        (f"{side}, {arm}", count)
        for side, saving in (("Input", summary.input), ("Output", summary.output))
        for arm, count in (("baseline", saving.baseline), ("stack", saving.stack))
    ]
    yield from section(
        "Tokens on the scenarios",
        Bars("Tokens without and with the stack", f"tokens ({source})", bars),
        tables.totals(summary),
        Notes(_beside(summary)),
    )
    yield from section(
        "Each scenario", tables.scenarios(summary), Paragraph(_SCENARIOS_LEGEND), level=3
    )
    yield from section("From the advertised saving to this one", tables.walk(summary), level=3)
    legend = Paragraph(
        "Saved is on the scenarios that the saver took, retries paid. Net is that less its "
        "standing cost, which it repays after so many calls of its average gain."
    )
    yield from section(
        "Each saver in the stack", tables.savers(summary), legend, tables.counters(summary), level=3
    )
    ways = Paragraph("Each is one way that the saver's instructions recommend, used throughout.")
    if strategies := tables.strategies(summary):
        yield from section("Strategies", ways, strategies, level=3)
    nothing = Paragraph("No saver lost a fact or changed an exit status.")
    yield from section(
        "What each saver lost or changed", tables.losses(summary) or nothing, level=3
    )
    yield from section("The scenarios' own bill", *_bill(summary), level=3)
    if summary.contribution:
        stacks = tables.ablation(summary.contribution, source)
        yield from section("Each saver alone, and the stack without it", *stacks, level=3)


def _real_work(summary: Comparison) -> Iterator[Block]:
    work = summary.real_work
    size = f"{counted(work.conversations, 'conversation')}, {counted(work.requests, 'request')}"
    whose = (
        f"These are the verdicts of tare audit on {answer.whose_work(summary)}: {size}. The low "
        "end is the lowest team's, the high end the highest's, and the likely figure their median. "
        "Your work will differ: --history AUDIT.json puts your own audit in their place."
        if work.credit
        else f"These are the verdicts of your own audit: {size}."
    )
    method = (
        "An audit replays recorded tool results through the real savers. The scenarios have no "
        "part in it. A saver that was not replayed has only a bound, as if all that it can reach "
        "vanished."
    )
    yield from section(
        "On real work",
        Paragraph(whose),
        tables.ranges(summary),
        Paragraph(LEGEND),
        Paragraph(method),
        tables.teams(summary),
    )
    yield from trials_section([trial for x in summary.verdicts.values() for trial in x.trials])


def _beside(summary: Comparison) -> list[str]:
    figures = summary.beside
    retried = sum(scenario.status == "recovered" for scenario in summary.scenarios)
    lines = [
        f"Model turns: {figures.turns.baseline:,} on the baseline, "
        f"{figures.turns.stack:,} on the stack.",
        f"Retried after a saver's miss: {counted(retried, 'scenario')}. "
        f"Would have misled an agent that did not check: {figures.would_have_misled}.",
        f"Touched by no saver: {counted(figures.untouched.scenarios, 'scenario')}, "
        f"{per_cent(figures.untouched.percent)} of the baseline's tokens.",
    ]
    if figures.lowest and figures.highest:
        low, high = (
            f"{per_cent(end.saving.saved_percent)} (without {end.scenario})"
            for end in (figures.lowest, figures.highest)
        )
        lines.append(f"With any one scenario left out, the saving is {low} to {high}.")
    return lines


def _bill(summary: Comparison) -> list[Block]:
    if not summary.bill:
        return [Paragraph(f"Unknown: no price is known for {summary.model}.")]
    legend = Paragraph(
        f"The scenarios as one conversation at the prices of {summary.model} "
        f"({summary.price_source}), after the host's own prompt of {summary.host_prompt_tokens:,} "
        "tokens. So many extra turns, at the stack's average cost, would erase the gain. No "
        "verdict rests on this bill, since real work is another mix of calls."
    )
    return [legend, tables.bill(summary.bill)]


def _server_notes(summary: Summary) -> list[str]:
    """How to read the servers' table, and what it lacks, with each reason once."""
    measured = [cost for cost in summary.server_costs if cost.tokens is not None]
    hosts = {cost.host for cost in measured}
    lines = []
    if deferring := [name for name, x in PROFILES.items() if x.defers_schemas and name in hosts]:
        lines.append(f"On {listed(deferring)}, a tool's schema is paid for at its first use.")
    if any(cost.router for cost in measured):
        lines.append("A router's look-ups come on top of its row.")
    lacking: dict[tuple[str | None, str | None], dict[str, None]] = defaultdict(dict)
    for cost in summary.server_costs:
        if cost.tokens is None:
            lacking[cost.router, cost.reason][cost.server] = None
    for (router, reason), servers in lacking.items():
        behind = f" behind {router}" if router else ""
        lines.append(f"Not measured{behind}: {', '.join(servers)}; {reason}.")
    return lines


def _method(summary: Summary) -> list[str]:
    counted_by = (
        "Tokens were counted by the provider"
        if summary.token_source == "provider"
        else f"Tokens are estimated with {summary.tokenizer}, and are not billed counts"
    )
    host = f"the real program, {summary.host_version}" if summary.host_version else "a profile"
    call_outs = [
        f"{name} tried to call out, and was refused: "
        + listed(f"{to} ({counted(count, 'attempt')})" for to, count in attempts.items())
        + "."
        for name, attempts in summary.call_outs.items()
    ]
    return [
        f"{counted_by}. Input is what the model reads, output is the calls that it writes, and "
        "each token counts once.",
        "A scripted agent really made every call. When a reply lacked a fact that the scenario "
        "needs, it paid for the saver's follow-up and then for the baseline's steps. A real "
        "model may take more turns or fewer, and may not notice a miss.",
        f"Host: {summary.host} ({host}). Its own prompt is in the bill and in no total.",
        f"Reruns should agree within {RERUN_THRESHOLD_PERCENT:g}% of the baseline's total; "
        "--repeat measures that.",
        *(call_outs or ["No attempt to call out was seen."]),
        *([f"Repository: {summary.workload}."] if summary.workload else []),
        f"Run at {summary.created} by tare {summary.tare_version} on {summary.platform}.",
    ]
