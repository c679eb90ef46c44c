"""Figures and verdicts in words, the same in the terminal and in Markdown."""

import math
from collections.abc import Sequence

from tare.frameworks.dimensions import TURN, Legend
from tare.frameworks.live.result import LiveRun
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.verdicts import Ranking, measured, ranking
from tare.frameworks.workload import TIMED_MODES
from tare.statistics import Ratio
from tare.wording import listed

MODE_TITLES = {
    "A": "Mode A: orchestration alone, with an in-process stub",
    "W": "Mode W: the real client, against scripted replies",
}
API_NAMES = {"anthropic": "Messages", "openai": "Chat Completions", "responses": "Responses"}


def figure(value: float) -> str:
    """Three significant digits, and never fewer than the whole part."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"


def interval(ratio: Ratio, decimals: int | None = None) -> str:
    if ratio.low is None or ratio.high is None:
        return "one trial"
    if ratio.high > 1000 * ratio.low:
        return "too few trials"
    bounds = ratio.low, ratio.high
    return "-".join(f"{x:,.{decimals}f}" if decimals else figure(x) for x in bounds)


def amount(row: Row, dimension: str) -> str:
    found = row.dimensions[dimension]
    return f"{figure(found.median)} {found.unit}"


def column(legend: Legend) -> str:
    return f"{legend.title}, {legend.unit}"


def name(row: Row) -> str:
    return row.label + (" (floor)" if row.floor else " (unranked)" if row.own_loop else "")


def outcome(found: Ranking) -> str:
    if not found.contested:
        return "no contest"
    if found.winner:
        return found.winner.label
    if found.too_few_rounds:
        return "too few trials to judge"
    return f"too close to call: {listed(row.label for row in found.leaders)}"


def headline(result: FrameworksResult) -> str:
    sentences = [x for mode in TIMED_MODES if (x := _quickest(result.rows_in(mode)))][:1]
    if result.live:
        sentences.append(_live_sentence(result.live))
    if result.partial:
        sentences.insert(0, f"Partial result: the run stopped early. {_rounds_done(result)}")
    return " ".join(sentences) or "Nothing was measured."


def _live_sentence(run: LiveRun) -> str:
    cost = "an unknown amount" if run.cost_usd is None else f"${run.cost_usd:.4f}"
    if run.uncounted_usd:
        cost += f", and at most ${run.uncounted_usd:.4f} for replies that came without usage"
    ending = f" It stopped early: {run.stopped.rstrip('.')}." if run.stopped else ""
    return f"The conversations with {run.model} (indicative) cost {cost}.{ending}"


def _rounds_done(result: FrameworksResult) -> str:
    done = dict.fromkeys((row.mode for row in result.results), 0)
    for row in result.results:
        done[row.mode] = max([done[row.mode], *(len(x.samples) for x in row.dimensions.values())])
    counts = [f"{count} of {result.workload.trials} in Mode {mode}" for mode, count in done.items()]
    return f"Rounds finished: {listed(counts or ['none'])}."


def _quickest(rows: Sequence[Row]) -> str:
    shown, found = measured(rows, TURN), ranking(rows, TURN)
    if not found.contested:
        return "".join(f"{x.label} adds {amount(x, TURN)} to a turn." for x in shown[:1])
    if found.too_few_rounds:
        return "There were too few trials to judge which is quickest; run again with --trials 7."
    labels = listed(row.label for row in found.leaders)
    lead = "adds the least time to a turn" if found.winner else "add the least time to a turn"
    after = "".join(f"; next is {x.label}, with {amount(x, TURN)}" for x in found.others[:1])
    return f"{labels} {lead}, {amount(shown[0], TURN)}{after}."
