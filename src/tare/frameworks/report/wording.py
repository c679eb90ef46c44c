"""Figures and verdicts in words, the same in the terminal and in Markdown."""

import math
from collections.abc import Callable, Sequence

from tare.frameworks.dimensions import CONVERSATION, STREAMED_CPU, TURN, DimensionInfo
from tare.frameworks.live.result import LiveRun
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.verdicts import Ranking, cheapest, measured, ranking
from tare.statistics import Ratio
from tare.wording import dollars, listed

MODE_TITLES = {
    "A": "Mode A: orchestration alone, with an in-process stub",
    "W": "Mode W: the real client, against scripted replies",
}
_WORK = {
    CONVERSATION: "a conversation",
    TURN: "a turn",
}
API_NAMES = {"anthropic": "Messages", "openai": "Chat Completions", "responses": "Responses"}


def figure(value: float) -> str:
    """Three significant digits, and never fewer than the whole part."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"


def interval(ratio: Ratio, decimals: int | None = None) -> str:
    if ratio.low is None or ratio.high is None:
        return "one round"
    if ratio.high > 1000 * ratio.low:
        return "too few rounds"
    bounds = ratio.low, ratio.high
    return "-".join(f"{x:,.{decimals}f}" if decimals else figure(x) for x in bounds)


def amount(row: Row, dimension: str) -> str:
    found = row.dimensions[dimension]
    return f"{figure(found.median)} {found.unit}"


def bill_dollars(usd: float | None) -> str:
    """With one number of decimals, so that a column of bills lines up."""
    return dollars(usd) if usd is None else f"${usd:,.4f}"


def agents_a_core(row: Row) -> str:
    if not (capacity := row.capacity):
        return "failed" if STREAMED_CPU.name in row.failures else ""
    doubt = "?" if capacity.checks and not capacity.confirmed else ""
    return bracket_unranked(_agents(row) + doubt, row, STREAMED_CPU.name)


def _agents(row: Row) -> str:
    agents = row.capacity.agents_per_core if row.capacity else 0
    return f"{agents:,.0f}" if agents >= 1 else f"{agents:.1f}"


def bracket_unranked(text: str, row: Row, dimension: str) -> str:
    return text if row.dimensions[dimension].ranked else f"({text})"


def column(info: DimensionInfo) -> str:
    return f"{info.title}, {info.unit}"


def name(row: Row) -> str:
    remark = " (floor)" if row.floor else " (unranked)" if row.own_loop else ""
    return _starred(row) + remark


def _starred(row: Row) -> str:
    """The star points to the row's proviso."""
    return f"{row.label}*" if row.proviso else row.label


def outcome(found: Ranking) -> str:
    if not found.contested:
        return "no contest"
    if found.too_few_rounds:
        return "too few trials to judge"
    names = listed(map(_starred, found.leaders))
    return names if found.winner else f"too close to call: {names}"


def installed(row: Row) -> str:
    return "unknown" if row.installed_bytes is None else f"{row.installed_bytes / 1e6:,.0f} MB"


def provisos(rows: Sequence[Row]) -> list[str]:
    """What goes with each name that has a star."""
    notes = {}
    for row in (row for row in rows if row.proviso and row.status == "ok"):
        notes[row.label] = f"*{row.label}: {row.proviso}."
        if (server := row.mcp_server) and server.reason:
            notes[row.label] += f" Its MCP server could not be measured: {server.reason}"
        elif server:
            notes[row.label] += (
                f" Its users run its MCP server, whose {server.tools:,} tools add "
                f"{server.tokens:,} tokens to each request, or {server.claude_code_tokens:,} in "
                "Claude Code (estimated)."
            )
    return list(notes.values())


def lead(
    found: Ranking,
    claim: Callable[[str], str],
    value: Callable[[Row], str] = lambda _: "",
    *,
    is_close: bool = False,
) -> str:
    """A sentence that names the leaders, what must be said of them, and who comes next."""
    names = [row.label for row in found.leaders]
    text = claim(listed(names if len(names) < 4 else [*names[:2], f"{len(names) - 2} others"]))
    said = {row.proviso: row for row in reversed(found.leaders) if row.proviso}
    remarks = ["too close to call"] if is_close else []
    remarks += [f"for {row.framework}, {proviso}" for proviso, row in said.items()]
    if remarks:
        text += f" ({'; '.join(remarks)})"
    plain = [row for row in found.others if not row.proviso]
    if plain and (said or found.winner):
        text += f"; next is {plain[0].label}{value(plain[0])}"
    return f"{text}."


def headline(result: FrameworksResult) -> str:
    wired = measured(result.rows_in("W"), CONVERSATION)
    if not wired:
        sentences = [_quickest(result.rows_in("A") or result.rows_in("W"), TURN)]
    else:
        sentences = [_cheapest(wired), _quickest(wired, CONVERSATION), _most_agents(wired)]
    if result.live:
        sentences.append(_live_sentence(result.live))
    if result.partial:
        sentences.insert(0, f"Partial result: the run stopped early. {_rounds_done(result)}")
    return " ".join(filter(None, sentences)) or "Nothing was measured."


def _live_sentence(run: LiveRun) -> str:
    cost = "an unknown amount" if run.cost_usd is None else f"${run.cost_usd:.4f}"
    if run.uncounted_usd:
        cost += f", and at most ${run.uncounted_usd:.4f} for replies that came without usage"
    ending = f" It stopped early: {run.stopped.rstrip('.')}." if run.stopped else ""
    model = run.model
    if run.stand_ins:
        model = f"{listed(run.stand_ins)} in place of {model}"
    return f"The conversations with {model} (indicative) cost {cost}.{ending}"


def _rounds_done(result: FrameworksResult) -> str:
    done = dict.fromkeys((row.mode for row in result.results), 0)
    for row in result.results:
        done[row.mode] = max([done[row.mode], *(len(x.samples) for x in row.dimensions.values())])
    counts = [f"{count} of {result.workload.trials} in Mode {mode}" for mode, count in done.items()]
    return f"Rounds finished: {listed(counts or ['none'])}."


def _cheapest(rows: Sequence[Row]) -> str:
    found = cheapest(rows)
    if not (found.leaders and (bill := found.leaders[0].bill)):
        return ""
    cost = f"{dollars(bill.best_usd)} on {bill.model}"
    switched = [x.bill.usd for x in found.leaders if x.bill and x.bill.best_usd < x.bill.usd]
    if switched:
        default = " to ".join(dict.fromkeys(map(dollars, (min(switched), max(switched)))))
        cost += f" with the prompt cache on, and {default} where it is left off"
    claim = "costs least with {}:" if found.contested else "with {} costs"
    return lead(
        found,
        lambda names: f"One conversation {claim.format(names)} {cost}",
        lambda row: f", at {dollars(row.bill.best_usd if row.bill else None)}",
    )


def _most_agents(rows: Sequence[Row]) -> str:
    found = ranking(rows, STREAMED_CPU.name)
    if not found.leaders or found.too_few_rounds:
        return ""
    ends = dict.fromkeys([_agents(found.leaders[-1]), _agents(found.leaders[0])])
    most = "the most streaming agents" if found.contested else "streaming agents"
    return lead(
        found,
        lambda names: f"One core holds {most} with {names}: about {' to '.join(ends)}",
        lambda row: f", with {_agents(row)}",
        is_close=len(found.leaders) > 1,
    )


def _quickest(rows: Sequence[Row], dimension: str) -> str:
    shown, found = measured(rows, dimension), ranking(rows, dimension)
    work = _WORK[dimension]
    if not shown:
        return ""
    if found.too_few_rounds:
        return "There were too few trials to judge which is quickest; run again with --trials 7."
    took = amount(shown[0], dimension)
    if not found.contested:
        return lead(Ranking(shown[:1], []), lambda names: f"{names} adds {took} to {work}")
    verb = "adds"
    if not found.winner:
        ends = dict.fromkeys([took, amount(found.leaders[-1], dimension)])
        verb, took = "add", " to ".join(ends)
    return lead(
        found,
        lambda names: f"{names} {verb} the least time to {work}, {took}",
        lambda row: f", with {amount(row, dimension)}",
        is_close=not found.winner,
    )
