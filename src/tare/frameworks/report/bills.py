"""The sections behind Mode W's bill and time: the cache's switch, what is sent, and the SDK."""

from collections.abc import Sequence

from tare.frameworks.dimensions import CONVERSATION
from tare.frameworks.report.choice import bill_with_switch, by_bill
from tare.frameworks.report.wording import API_NAMES, amount, bill_dollars, figure, installed, name
from tare.frameworks.result import ConversationBill, Row
from tare.reporting import Bars, Block, Code, Folded, Notes, Paragraph, Table, section
from tare.wording import listed

_BILL = """\
Each bill is counted from the requests that the framework really sent, from an empty cache, with \
the o200k tokenizer. Anthropic caches only the requests that ask for it, so most frameworks need \
one more line of code. A client of OpenAI's APIs gets that provider's automatic cache, at the same \
prices, so that two bills differ only by what was sent."""

_SDK = """\
The SDK is the vendor's own client library, through which the framework sends its requests. A \
plain loop on that SDK held the same conversation in the framework's own process, straight after \
each of the framework's. The SDK's part is the median ratio of such pairs, so it can differ from \
the ratio of the two times. A framework that is not listed has an HTTP client of its own, or a \
caveat that says why it was left out."""

_SENT = """\
Other requests are those that ask no model, such as a count of tokens. The token tax is the \
prompt's tokens over the least that this conversation needs. "If marked" is the bill had every \
request asked for the cache. The size is that of the packages, without Python or Node."""


def bill_section(rows: Sequence[Row]) -> list[Block]:
    billed = [(row, row.bill) for row in by_bill(rows) if row.bill]
    if not billed:
        return []
    body = [
        [name(row), bill_dollars(bill.usd), bill_with_switch(row), _switch(bill)]
        for row, bill in billed
    ]
    bars = [(name(row), 100 * bill.best_usd) for row, bill in billed]
    others = [
        f"{row.label} also sends {listed(f'{n} to {path}' for path, n in row.other_paths.items())} "
        "in each conversation. Each is a round trip, and may count against a rate limit."
        for row, _ in billed
        if row.other_paths
    ]
    return section(
        "The bill, and the switch for the cache",
        Paragraph(_BILL),
        Table(["Framework", "By default", "With the switch", "The switch"], body, (0, 3)),
        Notes(others),
        Bars("The lower bill of one conversation (estimated)", "cents", bars),
    )


def _switch(bill: ConversationBill) -> str:
    if bill.no_cache_switch:
        return bill.no_cache_switch
    return Code(bill.cache_switch) if bill.cache_switch else "Its adapter does not say."


def sdk_section(rows: Sequence[Row]) -> list[Block]:
    body = [
        [
            name(row),
            f"{sdk.package} {sdk.version or ''}".strip(),
            amount(row, CONVERSATION),
            f"{figure(sdk.conversation.median)} ms",
            f"{sdk.share:.0%}",
        ]
        for row in by_bill(rows)
        if (sdk := row.sdk)
    ]
    header = ["Framework", "SDK", "A conversation", "On the SDK alone", "The SDK's part"]
    return section("The SDK's part", Paragraph(_SDK), Table(header, body, 2)) if body else []


def what_is_sent(rows: Sequence[Row]) -> Folded:
    body = [
        [
            name(row),
            API_NAMES.get(wire.api, wire.api),
            row.model_requests.get(CONVERSATION, ""),
            "" if row.other_requests is None else row.other_requests,
            f"{wire.prompt_tokens:,}",
            f"{wire.prompt_tokens / wire.floor_prompt_tokens:.2f}×",
            bill_dollars(wire.bill.usd_if_marked) if wire.bill else "",
            installed(row),
            f"{wire.gateway_ms_per_request:.2f}",
        ]
        for row in by_bill(rows)
        if (wire := row.wire)
    ]
    header = ["Framework", "API", "Requests", "Other requests", "Prompt tokens (estimated)"]
    header += ["Token tax", "If marked", "Installed", "Gateway, ms a request"]
    blocks = [Table(header, body, 2), Paragraph(_SENT)] if body else []
    return Folded("What is sent in one conversation, and what is installed", blocks)
