"""One machine's result: the answer and the medians first, then what they rest on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tare.frameworks.dimensions import TURN, DimensionInfo
from tare.frameworks.growth import UNITS, curves, growth
from tare.frameworks.report.bills import bill_section, sdk_section, what_is_sent
from tare.frameworks.report.choice import SCREEN_ROWS, choice_blocks
from tare.frameworks.report.faults import faults_section
from tare.frameworks.report.live import live_section
from tare.frameworks.report.load import load_section
from tare.frameworks.report.profiles import profile_section
from tare.frameworks.report.warnings import call_outs, gaps, problems, warnings
from tare.frameworks.report.wording import (
    MODE_TITLES,
    bracket_unranked,
    column,
    figure,
    headline,
    interval,
    name,
    outcome,
    provisos,
)
from tare.frameworks.result import FrameworksResult, Row, Sweep
from tare.frameworks.verdicts import Ranking, measured, ranking, ratio, with_figures
from tare.frameworks.workload import TIMED_MODES
from tare.reporting import (
    Answer,
    Bars,
    Block,
    Folded,
    Notes,
    Paragraph,
    Table,
    section,
    show,
    to_markdown,
)
from tare.statistics import outliers
from tare.terminal import warn
from tare.wording import counted

TITLE = "What does the framework cost?"
SCREEN_NOTES = 3
_NEXT = "For the bill, and the time with each real client, add --mode W. It needs no key."

_METHOD = """\
Each trial is a fresh process, and every repetition was proved: the tool ran, all K tools were \
offered, each result reached the model, and the conversation began empty. A winner beat every \
ranked rival clearly and by more than 2%, on this machine; there is no overall winner. The floors \
are plain loops, which show what is owed to the language. A real model takes far longer to answer \
than most of these times, and nothing here measures what a framework can do."""

_INTERVALS = """\
Each ratio is to the lowest ranked median, and comes from neighbouring bursts. The intervals hold \
at 95% over all dimensions together. † marks an outlier among the trials, which is kept."""


def render(result: FrameworksResult) -> str:
    return to_markdown(TITLE, layout(result))


def print_summary(result: FrameworksResult) -> None:
    show(layout(result))
    for warning in warnings(result)[:SCREEN_NOTES]:
        warn(warning)


def layout(result: FrameworksResult) -> Iterator[Block]:
    modes = {x: result.rows_in(x) for x in TIMED_MODES if with_figures(result.rows_in(x))}
    troubles = [*problems(result), *call_outs(result.results)]
    notes = [*troubles, *gaps(result)]
    yield Answer(headline(result))
    yield Paragraph(
        f"{result.work}; {counted(result.workload.trials, 'trial')}, on {result.platform}."
    )
    choice = list(choice_blocks(result, on_screen=not result.sweeps))
    yield from choice
    yield Notes(provisos(result.rows_in("W")) if choice else [])
    yield from bill_section(result.rows_in("W"))
    yield from sdk_section(result.rows_in("W"))
    yield from load_section(result)
    yield from faults_section(result.results)
    for index, (mode, rows) in enumerate(modes.items()):
        on_screen = not (index or result.sweeps or choice)
        yield from section(MODE_TITLES[mode], *_mode(rows, result.dimensions, on_screen=on_screen))
    yield from live_section(result, on_screen=not modes)
    for sweep in result.sweeps:
        yield from _sweep(sweep, result.dimensions)
    yield from profile_section(result.results)
    is_crowded = len(result.rows_in("W")) > SCREEN_ROWS
    said = (troubles if is_crowded else notes)[:SCREEN_NOTES]
    yield Notes([*provisos(result.results)[:1], *said], where="screen")
    if list(modes) == ["A"] and not notes:
        yield Paragraph(_NEXT, where="screen")
    yield from section("Warnings", Notes([*notes, *warnings(result)]))
    yield from section("Method", Paragraph(_METHOD if modes else ""), _run_facts(result))
    yield about_adapters(result.results)
    yield what_is_sent(result.rows_in("W"))
    for mode, rows in modes.items():
        grid = _grid(rows, result.dimensions, lambda x: x.title, _against)
        yield Folded(f"Ratios in Mode {mode}", [Paragraph(_INTERVALS), grid])


def _mode(
    rows: Sequence[Row], infos: Sequence[DimensionInfo], *, on_screen: bool
) -> Iterator[Block]:
    yield replace(medians(rows, infos), where="both" if on_screen else "report")
    yield Notes(provisos(rows) if rows[0].mode == "A" else [])
    winners = [
        [f"{x.title} ({x.name})", x.meaning, outcome(found), _runner_up(found)]
        for x in infos
        if (found := ranking(rows, x.name)).leaders
    ]
    yield Table(["Dimension", "What is measured", "Winner", "Next"], winners, 4)
    yield turn_chart(rows)


def _runner_up(found: Ranking) -> str:
    return next((row.label for row in found.others if not row.proviso), "")


def medians(rows: Sequence[Row], infos: Sequence[DimensionInfo]) -> Table:
    return _grid(rows, infos, column, _median)


def _median(row: Row, dimension: str, _: Row) -> str:
    return bracket_unranked(figure(row.dimensions[dimension].median), row, dimension)


def turn_chart(rows: Sequence[Row]) -> Bars:
    bars = [(name(row), row.dimensions[TURN].median) for row in measured(rows, TURN)]
    return Bars("One turn, lower is better", "ms", bars)


def _grid(
    rows: Sequence[Row],
    infos: Sequence[DimensionInfo],
    title: Callable[[DimensionInfo], str],
    cell: Callable[[Row, str, Row], str],
) -> Table:
    """`cell` gets a row, a dimension, and the row that stands first on it."""
    first = {x: found[0] for x in infos if (found := measured(rows, x.name))}

    def text(row: Row, info: DimensionInfo) -> str:
        if info.name in row.dimensions:
            return cell(row, info.name, first[info])
        return "failed" if info.name in row.failures else ""

    body = [[name(row), *(text(row, x) for x in first)] for row in with_figures(rows)]
    return Table(["Framework", *map(title, first)], body)


def _against(row: Row, dimension: str, first: Row) -> str:
    found = ratio(row, first, dimension)
    flag = "†" if outliers(row.dimensions[dimension].samples) else ""
    return f"1×{flag}" if row is first else f"{figure(found.value)}×{flag} ({interval(found)})"


def _sweep(sweep: Sweep, infos: Sequence[DimensionInfo]) -> list[Block]:
    columns, body = {x.name: column(x) for x in infos}, []
    for row, dimension, points in curves(sweep):
        found = growth(sweep.values, points)
        shape = "worse than linear" if found.worse_than_linear else "linear or better"
        figures = map(figure, [*(point.median for point in points), found.per_unit])
        label = f"{name(row)}, real client" if row.mode == "W" else name(row)
        body.append(
            [label, columns.get(dimension, dimension), *figures, shape if found.excess else ""]
        )
    unit, values = UNITS[sweep.parameter], [f"{sweep.parameter}={x}" for x in sweep.values]
    bend = "Each request repeats the conversation so far, so even the floors bend upward."
    return section(
        f"Growth with {sweep.parameter}, the number of {unit}s",
        Paragraph(bend if sweep.parameter == "T" else ""),
        Table(["Framework", "", *values, f"One more {unit}", "Growth"], body, 2, where="both"),
    )


def about_adapters(rows: Sequence[Row]) -> Folded:
    notes: list[Block] = []
    said: dict[str, str] = {}
    for label, row in {row.label: row for row in rows if row.runtime}.items():
        versions = [f"{package} {version}" for package, version in sorted(row.packages.items())]
        own_loop = [f"Unranked, since the loop is ours: {row.own_loop}"] if row.own_loop else []
        lines = [", ".join([str(row.runtime), *versions]), *own_loop]
        if row.caveats and (twin := said.setdefault(repr(row.caveats), label)) != label:
            lines.append(f"The caveats are those of {twin}.")
        else:
            lines += row.caveats
        notes += section(label, Notes(lines), level=3)
    return Folded("Versions and caveats", notes)


def _run_facts(result: FrameworksResult) -> Notes:
    cpu = result.cpu
    facts = [
        f"{result.workload.warmup} warm-ups, seed {result.seed}, kernel {result.platform.release}",
        f"Measured at {result.created} with tare {result.tare_version}",
        f"The rounds took {cpu.wall:,.0f} s. tare's parent used {cpu.parent_share:.1%} of their "
        f"CPU time, the gateway's {cpu.gateway:,.1f} s aside.",
    ]
    return Notes(facts if cpu.wall else facts[:2])
