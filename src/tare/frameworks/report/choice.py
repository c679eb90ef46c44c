"""Mode W's first table: what decides a choice of framework."""

import math
from collections.abc import Iterator, Sequence

from tare.frameworks.dimensions import COLD_START, CONVERSATION, RSS, STREAMING, UNDER_LOAD
from tare.frameworks.report.wording import (
    API_NAMES,
    amount,
    bracket_unranked,
    figure,
    installed,
    name,
)
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.verdicts import measured
from tare.reporting import Bars, Block, Paragraph, Table
from tare.wording import dollars

_READING = """\
The bill is that of one conversation of T calls on {model}, from an empty cache, as each framework \
marks its requests by default. Beside it stands the bill had each request been marked. Both are \
estimated, with the o200k tokenizer. A client of OpenAI's APIs sends no marks, since that provider \
caches unasked. The time added is the whole conversation's, with the real client and a model that \
takes no time. The size is that of the packages, with the client and without Python or Node."""

_LOAD = """\
The load is {agents} agents, each with its own client, which start within one second. A reply's \
first chunk comes after 300 ms, and the closing reply's 50 chunks come 50 a second. In each row, \
the gateway ended 99 of 100 replies within {late} ms of that schedule; the delay includes this. \
Figures in brackets come from whole replies, and are unranked."""


def choice_blocks(result: FrameworksResult, *, on_screen: bool) -> Iterator[Block]:
    rows = measured(result.rows_in("W"), CONVERSATION)
    rows.sort(key=lambda x: (x.floor, not x.ranked, x.bill.usd if x.bill else math.inf))
    bills = {name(row): row.bill for row in rows if row.bill}
    if not bills:
        return
    header = ["Bill (estimated)", "if cached", "Time added", "Installed"]
    paced = [x for x in result.dimensions if x.name in {y.name for y in STREAMING + UNDER_LOAD}]
    more = paced or [x for x in result.dimensions if x.name in (COLD_START, RSS)]
    body = [
        [
            name(row),
            *map(_cents, (row.bill.usd, row.bill.usd_if_marked) if row.bill else (None, None)),
            amount(row, CONVERSATION),
            installed(row),
            *(_cell(row, x.name) for x in more),
        ]
        for row in rows
    ]
    header = ["Framework", *header, *(x.title[0].upper() + x.title[1:] for x in more)]
    shown = (0, 1, *range(5, len(header))) if paced else None
    yield Table(header, body, 1, shown, where="both" if on_screen else "report")
    if agents := result.load_agents:
        late = max((row.load.gateway_late_ms for row in rows if row.load), default=0)
        yield Paragraph(_LOAD.format(agents=agents, late=figure(late)))
    yield Paragraph(_READING.format(model=next(iter(bills.values())).model))
    bars = [(label, 100 * bill.usd) for label, bill in bills.items()]
    yield Bars("The bill of one conversation (estimated)", "cents", bars)


def _cell(row: Row, dimension: str) -> str:
    if dimension not in row.dimensions:
        return ""
    return bracket_unranked(amount(row, dimension), row, dimension)


def _cents(usd: float | None) -> str:
    """One number of decimals down the column."""
    return dollars(usd) if usd is None else f"${usd:,.4f}"


def tax_table(rows: Sequence[Row]) -> Table:
    body = [
        [
            name(row),
            API_NAMES.get(wire.api, wire.api),
            row.model_requests.get(CONVERSATION, ""),
            f"{wire.prompt_tokens:,}",
            f"{wire.prompt_tokens / wire.floor_prompt_tokens:.2f}×",
            f"{wire.gateway_ms_per_request:.2f}",
        ]
        for row in measured(rows, CONVERSATION)
        if (wire := row.wire)
    ]
    header = ["Requests", "Prompt tokens (estimated)", "Token tax", "Gateway, ms a request"]
    return Table(["Framework", "API", *header], body, 2)
