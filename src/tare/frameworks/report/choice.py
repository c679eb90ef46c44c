"""Mode W's first table: what decides a choice of framework."""

import math
from collections.abc import Iterator, Sequence

from tare.frameworks.dimensions import COLD_START, CONVERSATION, RSS
from tare.frameworks.report.wording import API_NAMES, amount, installed, name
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


def choice_blocks(result: FrameworksResult, *, on_screen: bool) -> Iterator[Block]:
    rows = measured(result.rows_in("W"), CONVERSATION)
    rows.sort(key=lambda x: (x.floor, not x.ranked, x.bill.usd if x.bill else math.inf))
    bills = {name(row): row.bill for row in rows if row.bill}
    if not bills:
        return
    header = ["Bill (estimated)", "if cached", "Time added", "Installed", "Start-up", "Memory"]
    body = [
        [
            name(row),
            *map(_cents, (row.bill.usd, row.bill.usd_if_marked) if row.bill else (None, None)),
            amount(row, CONVERSATION),
            installed(row),
            *(amount(row, x) for x in (COLD_START, RSS)),
        ]
        for row in rows
    ]
    yield Table(["Framework", *header], body, where="both" if on_screen else "report")
    yield Paragraph(_READING.format(model=next(iter(bills.values())).model))
    bars = [(label, 100 * bill.usd) for label, bill in bills.items()]
    yield Bars("The bill of one conversation (estimated)", "cents", bars)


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
