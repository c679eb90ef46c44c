"""What was paid, and how far that figure holds, in words and as a table."""

from collections import defaultdict
from collections.abc import Iterator

from tare.audit.result import AuditResult, UsageTotals
from tare.conversation.record import Unrecorded
from tare.histories.transcript import RECORDING
from tare.prices import OWN
from tare.reporting import Table
from tare.wording import counted, dollars, listed, listed_up_to

_MODELS_NAMED = 2
"""More names of models with no price would not fit the terminal's line."""
_PRICE_REMEDY = "give one with --prices FILE"
_UNDERCOUNTS = {Unrecorded.INPUT, Unrecorded.CACHE_WRITES}
_NOT_RECORDED: dict[str, str] = {
    Unrecorded.INPUT: "The input of {} is not recorded, so only their output is counted.",
    Unrecorded.CACHE_WRITES: "The cache writes of {} are not recorded, and count as plain input.",
    Unrecorded.CONTEXT: (
        "Only a total is recorded for {}. That part of the bill gets no breakdown or advice."
    ),
}


def opening(result: AuditResult) -> str:
    """The report's first sentence."""
    tokens, history = result.totals.tokens, result.history
    if not tokens:
        return f"These transcripts record no token counts for this period{passed_over(result)}."
    noun = "recording" if set(history.transcripts) == {RECORDING} else "transcript"
    files = counted(sum(history.transcripts.values()), noun)
    narrowed = history.since or history.until or history.project
    where = f"in {counted(history.conversations, 'conversation') if narrowed else files}"
    where += passed_over(result)
    at_least = "at least " if _is_lower_bound(result) else ""
    if 2 * result.unpriced_tokens > tokens:
        most = 99 if result.known_cost else 100  # "100%" would deny that some have a price
        share = min(round(100 * result.unpriced_tokens / tokens), most)
        return (
            f"You used {at_least}{tokens:,} tokens {where}, but {share}% of them have no price "
            f"({_unpriced(result)}): {_PRICE_REMEDY}."
        )
    return f"You used {dollars_used(result)} at API prices, {where}."


def dollars_used(result: AuditResult) -> str:
    at_least = "at least " if _is_lower_bound(result) or result.unpriced_tokens else ""
    return f"{at_least}{dollars(result.known_cost)}"


def _is_lower_bound(result: AuditResult) -> bool:
    history = result.history
    return bool(result.shortfall or history.skipped or history.not_recorded.keys() & _UNDERCOUNTS)


def passed_over(result: AuditResult) -> str:
    """Gives a clause on files of unknown kinds, since the total may lack a whole agent."""
    others = result.history.other_files
    return f" ({counted(others, 'file')} of an unknown kind passed over)" if others else ""


def caveats(result: AuditResult) -> Iterator[str]:
    """A short line for each reason to doubt the total."""
    if result.priced and result.unpriced_tokens:
        yield f"Left out, with no price: {_unpriced(result)}; {_PRICE_REMEDY}."
    elif result.unpriced_tokens:
        yield "Shares are of tokens, not of the bill."
    for what, requests in result.history.not_recorded.items():
        yield _NOT_RECORDED[what].format(counted(requests, "request"))
    if not (short := result.shortfall):
        return
    if short.sessions:
        ours = "less" if short.counted_cost_usd is None else dollars(short.counted_cost_usd)
        yield (
            f"The total is a lower bound: in {counted(short.sessions, 'session')} the host counted "
            f"{dollars(short.host_cost_usd)}, and its rows hold {ours}."
        )
    if short.unfinished_requests:
        yield (
            f"Output is undercounted in {counted(short.unfinished_requests, 'request')}: "
            f"the text shows about {short.unfinished_tokens:,} more tokens."
        )
    if short.uncounted_replies:
        yield f"The total leaves out replies with no token counts: {short.uncounted_replies:,}."
    if short.miscounted_replies:
        yield (
            f"Replies whose own total disagrees with its parts: {short.miscounted_replies:,}. "
            "The parts are counted."
        )
    if short.underpriced_tokens:
        yield (
            f"{short.underpriced_tokens:,} tokens of long cache writes are priced too low: "
            "add cache_write_1h to your prices file."
        )


def notes(result: AuditResult) -> Iterator[str]:
    """Says whose prices were used, and what was passed over."""
    sellers = defaultdict(set)
    for price in result.prices:
        sellers[price.source].add(price.model)
    for seller, models in sorted(sellers.items()):
        origin = "" if seller == OWN else f", as listed in genai-prices {result.prices_version}"
        yield f"Prices of {listed(sorted(models))}: from {seller}{origin}."
    if result.prices_version and not result.prices:
        yield f"Prices from genai-prices {result.prices_version}."
    if services := sorted({x.tier for x in result.prices if x.tier}):
        yield f"Requests on the {listed(services)} service have its own rates."
    if any(price.region for price in result.prices):
        yield "US-only inference costs a tenth more."
    history = result.history
    if history.skipped:
        yield f"The audit {history.skipped}."
    if history.other_rows:
        yield f"Passed over: {counted(history.other_rows, 'row')} of unknown type, with no counts."


def totals_table(result: AuditResult) -> Table:
    sellers = {price.model: price.source for price in result.prices}
    ranked = sorted(result.models.items(), key=lambda x: (-(x[1].cost_usd or 0), x[0]))
    total = _row("total", result.totals)
    if result.totals.cost_usd is None and result.known_cost:
        total[-1] = f"{dollars(result.known_cost)} + unknown"
    rows = [[*_row(model, paid), sellers.get(model, "")] for model, paid in ranked]
    header = "Model", "Requests", "Input", "Cache write", "Cache read", "Output", "Cost", "Price of"
    return Table(header, [*rows, [*total, ""]], text_columns=(0, 7))


def _row(name: str, paid: UsageTotals) -> list[str]:
    tokens = paid.input_tokens, paid.cache_write_tokens, paid.cache_read_tokens, paid.output_tokens
    return [name, *(f"{count:,}" for count in (paid.requests, *tokens)), dollars(paid.cost_usd)]


def _unpriced(result: AuditResult) -> str:
    unpriced = {model: x.tokens for model, x in result.models.items() if x.cost_usd is None}
    names = sorted(unpriced, key=lambda model: -unpriced[model])
    return listed_up_to(names, _MODELS_NAMED)
