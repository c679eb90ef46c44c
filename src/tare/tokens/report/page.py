"""The report from top to bottom: the answer, the scenarios' figures, and the method."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tare.hosts.profiles import PROFILES
from tare.reporting import Answer, Bars, Block, Notes, Paragraph, section
from tare.tokens.findings.spread import RERUN_THRESHOLD_PERCENT, Spread
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.tokens.report import answer, tables
from tare.wording import counted, listed, per_cent


def layout(summary: Summary) -> Iterator[Block]:
    yield Answer(summary.headline)
    yield Notes(answer.qualifications(summary), where="both")
    if isinstance(summary, LoneArm):
        yield from _lone_arm(summary)
    elif summary.scenarios:
        yield from _scenarios(summary)
        yield from section("Advice", Notes(answer.advice(summary), where="both"))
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
        replace(tables.totals(summary), where="both"),
        Notes(_beside(summary)),
        Notes(_reruns(summary.spread) if summary.spread else [], where="both"),
    )
    yield from section("Each scenario", tables.scenarios(summary), level=3)
    yield from section("From the advertised saving to this one", tables.walk(summary), level=3)
    legend = Paragraph(
        "Saved is on the scenarios that the saver took, retries paid. Net is that less its "
        "standing cost, which it repays after so many calls of its average gain."
    )
    yield from section(
        "Each saver in the stack", tables.savers(summary), legend, tables.counters(summary), level=3
    )
    nothing = Paragraph("No saver lost a fact or changed an exit status.")
    yield from section(
        "What each saver lost or changed", tables.losses(summary) or nothing, level=3
    )
    yield from section("The scenarios' own bill", *_bill(summary), level=3)
    if summary.contribution:
        stacks = tables.ablation(summary.contribution, source)
        yield from section("Each saver alone, and the stack without it", *stacks, level=3)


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


def _reruns(spread: Spread) -> list[str]:
    savings = [run.saved_percent for run in spread.runs]
    line = (
        f"Over {len(savings)} runs the saving was {per_cent(min(savings))} to "
        f"{per_cent(max(savings))}. They differ by at most {spread.percent:.2f}% of the baseline: "
        f"{'within' if spread.within_threshold else 'beyond'} the threshold of "
        f"{RERUN_THRESHOLD_PERCENT:g}%."
    )
    if widest := sorted(spread.varying.items(), key=lambda item: (-item[1], item[0]))[:3]:
        line += f" Varied most: {listed(f'{name} (by {size:,})' for name, size in widest)}."
    if spread.failed_in_some:
        line += f" Failed in some runs, and left out of all: {listed(spread.failed_in_some)}."
    return [line]


def _bill(summary: Comparison) -> list[Block]:
    if not summary.bill:
        return [Paragraph(f"Unknown: no price is known for {summary.model}.")]
    legend = Paragraph(
        f"The scenarios as one conversation at the prices of {summary.model}, after the host's "
        f"own prompt of {summary.host_prompt_tokens:,} tokens. So many extra turns, at the "
        "stack's average cost, would erase the gain."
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
