"""Where the time goes, by package."""

from collections.abc import Sequence

from tare.frameworks.profiling.records import PackageShare
from tare.frameworks.result import Row
from tare.reporting import Block, Paragraph, Table, section

MOST_LINES = 8
LEAST_PERCENT = 1

_READING = """\
From a separate pass under the runtime's profiler, which fed no timing above. A profiler slows \
small functions most, so read the shares as rough. The standard library's time is charged to the \
package that asked for it. `(runtime)` is what no package asked for, `(waiting)` is time blocked \
on a socket or a thread, `(tare)` is the stub and the record for the proof, and \
`(outside imports)` is the rest of a Python launch, such as building the first agent."""


def profile_section(rows: Sequence[Row]) -> list[Block]:
    blocks: list[Block] = []
    for row in (row for row in rows if row.profile):
        said = Paragraph(f"{row.label}: {finding(row)}", where="both")
        blocks += section(f"{row.label} in Mode {row.mode}", said, profile_table(row), level=3)
    return section("Where the time goes", Paragraph(_READING), *blocks) if blocks else []


def finding(row: Row) -> str:
    assert row.profile
    if row.profile.reason:
        return f"no profile: {row.profile.reason}"
    parts = {"the cold start": row.profile.cold_start, "a turn": row.profile.turn}
    leaders = [
        f"{shares[0].package} leads {part}, with {shares[0].percent:.0f}%"
        for part, shares in parts.items()
        if shares
    ]
    return f"{'; '.join(leaders)}."


def profile_table(row: Row) -> Table:
    """Two rankings side by side."""
    assert row.profile
    columns = [_lines(row.profile.cold_start), _lines(row.profile.turn)]
    body = [
        [column[index] if index < len(column) else "" for column in columns]
        for index in range(max(map(len, columns)))
    ]
    return Table(["Share of the cold start", "Share of a turn"], body, 2)


def _lines(shares: Sequence[PackageShare]) -> list[str]:
    shown = [x for x in shares[:MOST_LINES] if x.percent >= LEAST_PERCENT]
    if rest := shares[len(shown) :]:
        name = rest[0].package if len(rest) == 1 else f"in {len(rest)} others"
        shown.append(PackageShare(name, sum(x.percent for x in rest)))
    return [f"{f'{x.percent:.0f}' if x.percent >= 1 else '<1':>3}% {x.package}" for x in shown]
