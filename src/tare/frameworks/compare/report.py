"""A comparison in the terminal and in Markdown."""

from collections.abc import Iterator

from tare.frameworks.compare.result import (
    ALL_REQUESTS,
    REQUESTS,
    TOKENS,
    ComparisonResult,
    Pair,
    counts_of,
)
from tare.frameworks.report.matrix import about_adapters
from tare.frameworks.report.warnings import call_outs, noise_warnings
from tare.frameworks.report.wording import amount, figure, interval
from tare.reporting import Answer, Bars, Block, Notes, Paragraph, Table, section, show, to_markdown
from tare.statistics import Ratio
from tare.terminal import warn
from tare.wording import counted, listed, listed_up_to

_COUNTS = {TOKENS: "prompt tokens", REQUESTS: "requests", ALL_REQUESTS: "requests of any kind"}


def render_comparison(result: ComparisonResult) -> str:
    return to_markdown("Did the change slow the agent?", _layout(result))


def print_comparison(result: ComparisonResult) -> None:
    show(_layout(result))
    for warning in _warnings(result):
        warn(warning)


def _layout(result: ComparisonResult) -> Iterator[Block]:
    rows = [row for pair in result.pairs for row in (pair.old, pair.new)]
    yield Answer(headline(result))
    for pair in result.pairs:
        yield from _pair(result, pair)
    if result.paired and any(pair.dimensions and pair.new.mode == "A" for pair in result.pairs):
        yield Paragraph(
            "Tokens were not compared. To see a longer prompt, add --mode W.", where="both"
        )
    yield from section("Warnings", Notes([*_warnings(result), *call_outs(rows)]))
    when = f"Platform: {result.platform}. At {result.created}, tare {result.tare_version}."
    yield from section("Method", Paragraph(_method(result)), Paragraph(when))
    yield about_adapters(rows)


def headline(result: ComparisonResult) -> str:
    opening = "Partial result: a run stopped early. " if result.partial else ""
    if not result.paired:
        return f"{opening}These timings come from separate runs, so they cannot fail the gate."
    if result.stop == "fault":
        return "Nothing was compared, because a side could not be measured."
    [pair], limit = result.pairs, f"{100 * result.threshold:g}%"
    titles = {x.name: x.title for x in result.dimensions} | _COUNTS
    changes = {titles.get(name, name): x for name, x in (pair.counts | pair.dimensions).items()}
    worse = [f"{x} ({_size(y.ratio)})" for x, y in sorted(changes.items()) if y.verdict == "slower"]
    unclear = listed(sorted(x for x, y in changes.items() if y.verdict == "inconclusive"))
    if worse:
        return f"{opening}The gate trips: {result.new} is over {limit} worse on {listed(worse)}."
    if result.too_few_rounds:
        rounds = counted(result.workload.trials, "round")
        return f"{opening}No verdict: too few rounds to judge, only {rounds}. Raise --budget."
    if not result.is_settled:
        return (
            f"{opening}No verdict: nothing is clearly over {limit} slower, but it is too close to "
            f"call on {unclear}. Raise --budget, or use a quieter machine."
        )
    doubt = f" It is too close to call on {unclear}." if unclear else ""
    return (
        f"{opening}The gate passes: nothing in {result.new} is clearly over {limit} worse.{doubt}"
    )


def _size(ratio: float) -> str:
    return f"{ratio - 1:+.1%}" if ratio < 2 else f"{figure(ratio)}×"


def _pair(result: ComparisonResult, pair: Pair) -> list[Block]:
    old, new = (result.old, result.new) if result.paired else (pair.old.label, pair.new.label)
    changes = {x: pair.dimensions[x.name] for x in result.dimensions if x.name in pair.dimensions}
    body = [
        [
            x.title,
            x.name,
            change.verdict,
            *(amount(y, x.name) if x.name in y.dimensions else "" for y in (pair.old, pair.new)),
            f"{change.ratio:.3f}×",
            interval(Ratio(change.ratio, change.low, change.high), decimals=3),
        ]
        for x, change in changes.items()
    ]
    counts = counts_of(pair.old), counts_of(pair.new)
    for name, change in sorted(pair.counts.items()):
        verdict = {"slower": "more", "faster": "fewer"}.get(change.verdict, change.verdict)
        figures = *(f"{x.get(name, 0):,}" for x in counts), f"{change.ratio:.3f}×"
        body.append([_COUNTS.get(name, name), name, verdict, *figures, "counted"])
    header = [
        "" if result.paired else new,
        "Dimension",
        "Verdict",
        "Old",
        "New",
        "Ratio",
        "Interval",
    ]
    sides = ("OLD", pair.old), ("NEW", pair.new)
    bars = [(x.name, 100 * (change.ratio - 1)) for x, change in changes.items()]
    return section(
        f"{new} against {old}, Mode {pair.new.mode}",
        Notes([f"{x}: {y.status}: {y.reason}" for x, y in sides if y.status != "ok"], where="both"),
        Table(header, body, 3, (0, 2, 3, 4, 5, 6), where="both"),
        Notes(_changed_packages(pair), where="both"),
        Bars("Change from old to new, lower is better", "per cent", bars),
    )


def _changed_packages(pair: Pair) -> list[str]:
    """Where several differ, the verdict cannot be laid on any one of them."""
    old, new = pair.old.packages, pair.new.packages
    changed = [f"{x} {old[x]} to {new[x]}" for x in old if x in new and old[x] != new[x]]
    if len(changed) < 2:
        return []
    return [f"More than one package changed: {listed_up_to(changed, 4)}."]


def _warnings(result: ComparisonResult) -> list[str]:
    rows = [row for pair in result.pairs for row in (pair.old, pair.new)]
    return list(dict.fromkeys(noise_warnings(rows, result.cpu)))


def _method(result: ComparisonResult) -> str:
    if not result.paired:
        return f"{result.workload}. Intervals are Welch's, on the logarithms of the trials."
    pinning = ""
    if result.pinned:
        pinning = " Both sides shared one CPU, except to start and in parallel runs."
    endings = {"clear": "the verdict was clear", "budget": "the budget was spent"}
    return (
        f"{result.workload}; rounds: {result.workload.trials}, in {result.seconds:g} s, until "
        f"{endings.get(result.stop or '', 'the run was cut short')}. Ratios come from neighbouring "
        "bursts. The intervals are widened because tare looks at them after every round, and "
        f"because any of seven dimensions can fail the gate.{pinning}"
    )
