"""Mode W's first table: what decides a choice of framework."""

import math
from collections.abc import Callable, Iterator, Sequence

from tare.frameworks.dimensions import COLD_START, CONVERSATION, RSS
from tare.frameworks.report.faults import worst_fault
from tare.frameworks.report.wording import agents_a_core, amount, bill_dollars, name
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.verdicts import with_figures
from tare.reporting import Block, Paragraph, Table
from tare.wording import counted

# With the answer, the heading and the notes, this many fill a screen of 24 lines.
SCREEN_ROWS = 10

_MEANINGS = {
    "Bill": "The bill is an estimate for one conversation of {calls} on {model}, first with the "
    "framework's defaults, and then with its own switch for the prompt cache turned on. The rows "
    "are ranked on the lower of the two.",
    "Time added": "The time added is that whole conversation's, with the framework's real client "
    "and a model that answers at once.",
    "SDK's part": "The SDK's part is how much of that time the vendor's SDK takes by itself, at "
    "the version that the framework uses.",
    "Agents a core": "Agents a core is how many streaming agents one CPU core serves before they "
    "wait for it. A figure in brackets is for whole replies, which are less work, and a question "
    "mark means that a real load did not confirm it.",
    "Worst fault": "The worst fault is the gravest result in the section on faults.",
}


def choice_blocks(result: FrameworksResult, *, on_screen: bool) -> Iterator[Block]:
    rows = by_bill(result.rows_in("W"))
    if not (bills := [row.bill for row in rows if row.bill]):
        return
    columns = _columns(rows)
    header = ["Framework", *columns]
    body = [[name(row), *(cell(row) for cell in columns.values())] for row in rows]
    words = [0, *(at for at, title in enumerate(header) if title == "Worst fault")]
    yield Table(header, body, words)
    if on_screen:
        yield Table(header, body[:SCREEN_ROWS], words, where="screen")
        if more := len(body[SCREEN_ROWS:]):
            yield Paragraph(f"The report has {counted(more, 'more row')}.", where="screen")
    reading = " ".join(meaning for title, meaning in _MEANINGS.items() if title in columns)
    calls = counted(result.workload.T, "tool call")
    yield Paragraph(reading.format(calls=calls, model=bills[0].model))


def by_bill(rows: Sequence[Row]) -> list[Row]:
    """The cheapest first, and among equal bills the quickest. Floors come last."""

    def place(row: Row) -> tuple[bool, bool, float, float]:
        usd = round(row.bill.best_usd, 4) if row.bill else math.inf
        timed = row.dimensions.get(CONVERSATION)
        return row.floor, not row.ranked, usd, timed.median if timed else math.inf

    return sorted(with_figures(rows), key=place)


def _columns(rows: Sequence[Row]) -> dict[str, Callable[[Row], str]]:
    columns: dict[str, Callable[[Row], str]] = {
        "Bill": lambda row: bill_dollars(row.bill.usd) if row.bill else "",
        "With cache": bill_with_switch,
        "Time added": lambda row: _timed(row, CONVERSATION),
    }
    if any(row.sdk for row in rows):
        columns["SDK's part"] = lambda row: f"{row.sdk.share:.0%}" if row.sdk else ""
    if any(row.capacity for row in rows):
        columns["Agents a core"] = agents_a_core
    if any(row.faults for row in rows):
        columns["Worst fault"] = lambda row: worst_fault(row) or ""
    if not {"Agents a core", "Worst fault"} & set(columns):
        columns["Start-up"] = lambda row: _timed(row, COLD_START)
        columns["Memory"] = lambda row: _timed(row, RSS)
    return columns


def bill_with_switch(row: Row) -> str:
    """Where there is no such bill, a word for why."""
    if not (bill := row.bill):
        return ""
    if bill.usd_with_switch is not None:
        return bill_dollars(bill.usd_with_switch)
    if bill.cache_switch:
        return "failed"
    if bill.cache_read_tokens:
        return "already"
    return "no switch" if bill.no_cache_switch else "unknown"


def _timed(row: Row, dimension: str) -> str:
    if dimension in row.failures:
        return "failed"
    return amount(row, dimension) if dimension in row.dimensions else ""
