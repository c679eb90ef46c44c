"""The summary of a replay: one screen, and Markdown for a pull request."""

import dataclasses
import shlex
from collections.abc import Iterator, Sequence

from tare.replay import suite_report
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
from tare.wording import counted, dollars, listed, per_cent, signed_per_cent, up_or_down

ON_SCREEN = 4
"""How many causes, or signs of divergence, the terminal has room for."""
IN_REPORT = 20
"""How many of them the report lists, so that it stays readable in a pull request."""


def render(result: ReplayResult) -> str:
    verdict = "dearer" if result.flagged and result.verdict != "diverged" else result.verdict
    return to_markdown(f"tare replay: {verdict}", layout(result))


def layout(result: ReplayResult) -> Iterator[Block]:
    recorded = result.newly_recorded
    spent = suite_report.spending(recorded) if recorded else ""
    yield Answer(
        " ".join(filter(None, (suite_report.verdict_counts(result), spent, _answer(result))))
    )
    yield from suite_report.flagged_tests(result)
    for block in _divergences(result) if result.divergences else _causes(result):
        yield _beside_tests(block, result)
    yield from suite_report.gone_tests(result)
    yield Notes(list(_advice(result)), where="screen")
    yield from map(Paragraph, _advice(result))
    yield from section("Old and new", _totals(result), Notes(list(_method(result))))
    yield suite_report.passed_tests(result)


def _beside_tests(block: Block, result: ReplayResult) -> Block:
    """Keep a block about the whole run off the screen, if flagged tests need the room."""
    says_more = any(x.id == "no-request" for x in result.divergences)
    if not result.flagged or says_more or block.where == "report":
        return block
    return Paragraph("") if block.where == "screen" else dataclasses.replace(block, where="report")


def _answer(result: ReplayResult) -> str:
    old, new, change = result.old, result.new, result.change_per_cent
    if result.verdict == "diverged":
        return "The run diverged: the recorded replies no longer hold, so its cost is unknown."
    if not (old.requests or old.embedded_tokens) and (
        result.newly_recorded or result.tests_not_run
    ):
        return ""
    subject = "The whole run" if result.tests else "The agent"
    if result.newly_recorded and (result.newly_recorded.saved or result.newly_recorded.dropped):
        subject = "What was replayed"
    basis = "the accepted run" if result.against_accepted else "the recording"
    known = old.cost_usd is not None and new.cost_usd is not None
    costs = f": an estimated {up_or_down(old.cost_usd, new.cost_usd)}" if known else ""
    if result.text_changed:
        costs = f", if the replies stay as long{costs}"
    if result.verdict == "same":
        within = f"within {100 * result.threshold:g}% ({signed_per_cent(change or 0)})"
        return f"{subject} costs the same as {basis}, {within}{costs}."
    size = "" if change is None else f"{per_cent(abs(change))} "
    return f"{subject} is {size}{result.verdict} than {basis}{costs}."


def _divergences(result: ReplayResult) -> Iterator[Block]:
    lines = [
        phrase(x.text, f" ({x.times:,} times)" if x.times > 1 else "", *_after_colon(x.quote))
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
    """The table of causes. Those that moved the cost in the verdict's direction come first."""
    causes = result.causes[::-1] if result.verdict == "cheaper" else result.causes
    rows = [(cause.text, signed_per_cent(cause.per_cent)) for cause in causes]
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
    if result.tests and result.verdict == "dearer" and not result.flagged:
        yield "Each test is priced alone. The whole run also counts the cache that the tests share."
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
    if failed := sum(x.failed and x.verdict != "diverged" for x in result.tests.values()):
        yield f"{counted(failed, 'test')} failed here, and in the recording too."
    if result.accepted:
        yield f"Accepted: later replays of {result.recording} are compared with this run."
    elif result.verdict != "diverged" and not result.passed:
        yield phrase("If the rise is intended, run this again with ", Code("--accept"), ".")
    elif result.divergences and all(x.id != "no-request" for x in result.divergences):
        if fields := [x.field for x in result.divergences if x.field]:
            yield phrase(
                "If that field changes neither the price nor the replies, add ",
                Code(f"--ignore-field {shlex.quote(fields[0])}"),
                ".",
            )
        if not result.newly_recorded:
            yield phrase(
                "Such a run cannot be accepted. If the change is intended, ",
                Code("--record-missing"),
                " pays for what differs, and saves it.",
            )
        yield phrase(
            "To see what it costs, make NEW.tare with ",
            Code("tare record"),
            ", and run ",
            Code(f"tare compare {shlex.quote(result.recording)} NEW.tare"),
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
    runs = f", in {result.runs} runs that share a cache" if result.runs > 1 else ""
    yield phrase(
        "The replies came from ",
        Code(result.recording),
        f"{runs}. Each request has the provider's recorded count, moved by an estimate of the "
        f"change with {result.tokenizer}. Both sides meet the same simulated cache.",
    )
    if result.tests:
        yield "Each test is priced alone, with an empty cache, and the whole run with one cache."
    if result.tests_not_run:
        yield f"Left out: {counted(result.tests_not_run, 'recorded test')} that did not run."
    sources = sorted({f"{price.model} ({price.source})" for price in result.prices})
    if sources:
        yield f"Prices: {listed(sources)}."
    for other in result.not_weighed[:IN_REPORT]:
        times = f", {counted(other.new, 'time')} (from {other.old:,})."
        yield phrase("Not weighed: ", Code(other.request), times)
