"""The summary of a replay: one screen, and Markdown for a pull request."""

import shlex
from collections.abc import Iterator, Sequence

from tare.replay.causes import NAMES
from tare.replay.result import CostCause, ReplayResult
from tare.reporting import (
    Answer,
    Block,
    Code,
    Notes,
    Paragraph,
    Table,
    phrase,
    section,
    to_markdown,
)
from tare.wording import counted, dollars, listed, per_cent

ON_SCREEN = 4
"""How many causes, or signs of divergence, the terminal has room for."""
IN_REPORT = 20


def render(result: ReplayResult) -> str:
    return to_markdown(f"tare replay: {result.verdict}", lay_out(result))


def lay_out(result: ReplayResult) -> Iterator[Block]:
    yield Answer(_answer(result))
    yield from _divergences(result) if result.divergences else _causes(result)
    yield Notes(list(_advice(result)), where="screen")
    yield from map(Paragraph, _advice(result))
    yield from section("Old and new", _totals(result), Notes(list(_method(result))))


def _answer(result: ReplayResult) -> str:
    old, new, change = result.old, result.new, result.change_per_cent
    if result.verdict == "diverged":
        return "The run diverged: the recorded replies no longer hold, so its cost is unknown."
    basis = "the accepted run" if result.against_accepted else "the recording"
    known = old.cost_usd is not None and new.cost_usd is not None
    costs = f": an estimated {dollars(new.cost_usd)}, from {dollars(old.cost_usd)}" * known
    if result.text_changed:
        costs = f", if the replies stay as long{costs}"
    if result.verdict == "same":
        within = f"within {100 * result.threshold:g}% ({_signed(change or 0)})"
        return f"The agent costs the same as {basis}, {within}{costs}."
    size = "" if change is None else f"{per_cent(abs(change))} "
    return f"The agent is {size}{result.verdict} than {basis}{costs}."


def _divergences(result: ReplayResult) -> Iterator[Block]:
    lines = [
        phrase(x.text, f" ({x.times:,} times)" * (x.times > 1), *_after_colon(x.quote))
        for x in result.divergences
    ]
    yield Notes(_first([f"- {line}" for line in lines], ON_SCREEN), where="screen")
    yield Notes(_first(lines, IN_REPORT))


def _after_colon(quote: str) -> tuple[str, ...]:
    return (": ", Code(quote)) if quote else (".",)


def _first(lines: Sequence[str], limit: int) -> Sequence[str]:
    return (
        lines if len(lines) <= limit + 1 else [*lines[:limit], f"And {len(lines) - limit:,} more."]
    )


def _causes(result: ReplayResult) -> Iterator[Block]:
    """Whatever moved the cost the verdict's way comes first."""
    causes = result.causes[:: -1 if result.verdict == "cheaper" else 1]
    rows = [(cause.text, _signed(cause.per_cent)) for cause in causes]
    yield Table(("Why", "Cost"), rows)
    yield Table(("Why", "Cost"), rows[:ON_SCREEN], where="screen")
    for cause in causes:
        if cause.quotes:
            yield from _quotes(cause)


def _quotes(cause: CostCause) -> Iterator[Block]:
    first, then = cause.quotes
    yield Paragraph("The cached prefix first breaks here:", where="both")
    yield Notes([phrase("One request: ", Code(first)), phrase("A later one: ", Code(then))])
    yield Notes([f"  {first}", f"  {then}"], where="screen")


def _advice(result: ReplayResult) -> Iterator[str]:
    ids = {cause.id for cause in result.causes if cause.per_cent > 0}
    if "tool-results" in ids:
        yield "Tools really ran again, so a rise in their results may be live tools varying."
    if result.new_time_in_prompt:
        yield phrase(
            "The system prompt now holds a time. If it changes in real use, it breaks the cache: ",
            Code(result.new_time_in_prompt),
        )
    if (saving := result.caching_would_save_per_cent) is not None:
        effect = f"save {per_cent(saving)}" if saving > 0 else "save nothing on this run"
        yield f"Prompt caching is off. Switching it on would {effect}."
    unpriced = [x for x in result.unpriced if x not in result.old.embedded_tokens]
    if unpriced and result.verdict != "diverged":
        yield (
            f"No price is known for {listed(unpriced)}, so input, cache writes, cache reads "
            "and output are weighed 1, 1.25, 0.1 and 5. Give prices with --prices."
        )
    elif result.unpriced and result.verdict != "diverged":
        yield f"No price is known for {listed(result.unpriced)}. Give one with --prices."
    if result.ignored_fields:
        names = ", ".join(_first(result.ignored_fields, ON_SCREEN))
        yield phrase("Changed, and ignored as you asked: ", Code(names))
    if result.verdict == "cheaper":
        yield "Quality was not checked: the replies are the recorded ones."
    if result.accepted:
        yield f"Accepted: later replays of {result.recording} are compared with this run."
    elif result.verdict == "dearer":
        yield phrase("If the rise is intended, run this again with ", Code("--accept"), ".")
    elif result.divergences and result.divergences[0].id != "no-request":
        if fields := [x.field for x in result.divergences if x.field]:
            yield phrase(
                "If that field changes neither the price nor the replies, add ",
                Code(f"--ignore-field {shlex.quote(fields[0])}"),
                ".",
            )
        yield phrase(
            "Such a run cannot be accepted. If the change is intended, record again with ",
            Code("tare record"),
            ".",
        )


def _totals(result: ReplayResult) -> Table:
    old, new = result.old, result.new
    counts = [
        ("Requests", old.requests, new.requests),
        ("Prompt tokens", old.prompt_tokens, new.prompt_tokens),
    ]
    counts += [
        (f"… in {name}", old.parts.get(part, 0), new.parts.get(part, 0))
        for part, name in NAMES.items()
    ]
    counts += [
        ("… read from the cache", old.cache_read_tokens, new.cache_read_tokens),
        ("… written to the cache", old.cache_write_tokens, new.cache_write_tokens),
        ("Output tokens", old.output_tokens, new.output_tokens),
        ("Tokens embedded", sum(old.embedded_tokens.values()), sum(new.embedded_tokens.values())),
    ]
    rows = [(name, f"{x:,}", f"{y:,}") for name, x, y in counts if x or y]
    if result.verdict != "diverged" and not result.unpriced:
        rows.append(("Cost", dollars(old.cost_usd), dollars(new.cost_usd)))
    return Table(("Estimated", "Old", "New"), rows)


def _method(result: ReplayResult) -> Iterator[str]:
    runs = f", in {result.runs} runs that share a cache" * (result.runs > 1)
    yield phrase(
        "The replies came from ",
        Code(result.recording),
        f"{runs}. Each request has the provider's recorded count, moved by an estimate of the "
        f"change with {result.tokenizer}. Both sides meet the same simulated cache.",
    )
    sources = sorted({f"{price.model} ({price.source})" for price in result.prices})
    if sources:
        yield f"Prices: {listed(sources)}."
    for other in result.not_weighed[:IN_REPORT]:
        times = f", {counted(other.new, 'time')} (from {other.old:,})."
        yield phrase("Not weighed: ", Code(other.request), times)


def _signed(change: float) -> str:
    return f"{'+' * (round(change, 1) > 0)}{per_cent(change)}"
