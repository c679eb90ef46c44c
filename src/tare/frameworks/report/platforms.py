"""Results from several machines, side by side."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tare.frameworks.dimensions import DimensionInfo
from tare.frameworks.report.matrix import TITLE, about_adapters, medians, turn_chart
from tare.frameworks.report.warnings import call_outs, gaps, problems, warnings
from tare.frameworks.report.wording import MODE_TITLES, lead, outcome, provisos
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.sota import SOTA_PLATFORMS, by_platform, standings
from tare.frameworks.verdicts import Ranking, ranking
from tare.frameworks.workload import TIMED_MODES
from tare.reporting import Answer, Block, Notes, Paragraph, Table, section, to_markdown
from tare.wording import listed


def render_platforms(results: Sequence[FrameworksResult]) -> str:
    return to_markdown(f"{TITLE} Several machines", _layout(results))


def _layout(results: Sequence[FrameworksResult]) -> Iterator[Block]:
    first = results[0].rows_in("A")
    claims = [_claim(first, x.dimension) for x in standings(results) if x.sota]
    yield Answer(" ".join(claims) or "No dimension has a winner everywhere.")
    yield Paragraph(
        f"A claim needs the same clear winner in Mode A on {listed(SOTA_PLATFORMS)}, among the "
        "same ranked frameworks, in complete runs. It holds only among those measured here. "
        f"The workload is {results[0].workload}."
    )
    machines = [
        (x.platform, x.created, f"{x.workload.trials}{' (partial)' if x.partial else ''}")
        for x in results
    ]
    yield Table(["Platform", "Measured at", "Trials"], machines, 2)
    for mode in TIMED_MODES:
        if fields := by_platform(results, mode):
            yield from section(MODE_TITLES[mode], *_mode(fields, results[0].dimensions))
    yield Notes(provisos([row for result in results for row in result.results]))
    notes = [
        f"{result.platform.name}: {line}"
        for result in results
        for line in (
            *problems(result),
            *gaps(result),
            *call_outs(result.results),
            *warnings(result),
        )
    ]
    yield from section("Warnings", Notes(notes))
    yield about_adapters([row for result in results for row in result.results])


def _claim(rows: Sequence[Row], dimension: str) -> str:
    found = ranking(rows, dimension)
    named = found if found.leaders[0].proviso else Ranking(found.leaders, [])
    return lead(named, lambda name: f"{name} is SOTA on {dimension}")


def _mode(fields: dict[str, list[Row]], infos: Sequence[DimensionInfo]) -> Iterator[Block]:
    winners = [[x.name, *(outcome(ranking(y, x.name)) for y in fields.values())] for x in infos]
    yield Table(["Winner", *fields], winners, 1 + len(fields))
    rows = [
        replace(row, framework=f"{platform}: {row.framework}")
        for platform, rows in fields.items()
        for row in rows
    ]
    yield medians(rows, infos)
    yield turn_chart(rows)
