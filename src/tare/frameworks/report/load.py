"""The section on streaming agents: how many one core holds, and the check of that figure."""

from collections.abc import Sequence

from tare.frameworks.dimensions import STREAMED_CPU
from tare.frameworks.report.wording import agents_a_core, amount, figure, name
from tare.frameworks.result import Capacity, FrameworksResult, LoadLevel, Row
from tare.frameworks.verdicts import measured
from tare.reporting import Bars, Block, Notes, Paragraph, Table, section
from tare.wording import listed

_CAPACITY = """\
A streaming agent mostly waits for its model, so one core can serve many. Here each reply begins \
after 300 ms, and the closing reply's 50 chunks come 50 a second. The agents a core are the time \
that this model takes for a conversation, divided by the CPU time that the conversation takes. A \
slower model means more agents."""

_CHECK = """\
Two real runs on one core check each figure: one with two thirds of those agents, and one with \
three halves. Their delay is the 99th percentile of the time added to a conversation. The \
figure is confirmed if a queue forms in the second run and not in the first."""

_LOAD = """\
The delay and the memory under load, in the table of dimensions, are for {agents} agents that \
start within one second. Where that is more than a core holds, the delay is only the queue, so a \
framework that has queued for ten seconds sits out the later trials. The gateway ended 99 of 100 \
replies within {late} ms of its schedule, and the delays include that."""


def load_section(result: FrameworksResult) -> list[Block]:
    rows = measured(result.rows_in("W"), STREAMED_CPU.name)
    held = [(row, row.capacity) for row in rows if row.capacity]
    header = ["Framework", "CPU a conversation", "Agents a core"]
    body = [[name(row), amount(row, STREAMED_CPU.name), agents_a_core(row)] for row, _ in held]
    is_checked = bool(result.load_agents and held)
    if is_checked:
        header += ["Delay with fewer", "Delay with more", "The check"]
        for cells, (_, capacity) in zip(body, held, strict=True):
            levels = [*map(_level, capacity.checks), "", ""]
            cells += [*levels[:2], _check(capacity)]
    bars = [(name(row), x.agents_per_core) for row, x in held if _streams(row) and not row.floor]
    return section(
        "Streaming agents on one core",
        Paragraph(_CAPACITY if held else ""),
        Table(header, body, (0, 5)),
        Paragraph(_CHECK if is_checked else ""),
        Notes(_own_clients([row for row, x in held if not x.shared_client] if is_checked else [])),
        _about_the_load(result),
        Bars("Streaming agents that one core holds, higher is better", "agents", bars),
    )


def _streams(row: Row) -> bool:
    return row.dimensions[STREAMED_CPU.name].ranked


def _level(level: LoadLevel) -> str:
    return f"{level.delay_ms:,.0f} ms at {level.agents:,.0f}"


def _check(capacity: Capacity) -> str:
    if capacity.confirmed:
        return "confirmed"
    if capacity.checks and capacity.checks[0].queued:
        return "it holds fewer"
    return "it holds more" if len(capacity.checks) > 1 else "not run: needs a larger load"


def _own_clients(rows: Sequence[Row]) -> list[str]:
    if not rows:
        return []
    names = listed(row.label for row in rows)
    return [f"Each agent had its own client in {names}. Elsewhere, all the agents shared one."]


def _about_the_load(result: FrameworksResult) -> Paragraph | None:
    lateness = [row.load.gateway_late_ms for row in result.results if row.load]
    if not lateness:
        return None
    return Paragraph(_LOAD.format(agents=result.load_agents, late=figure(max(lateness))))
