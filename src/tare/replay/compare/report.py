"""Two recordings side by side: one screen, and Markdown for a pull request."""

from collections.abc import Iterator

from tare.replay.compare.result import Billed, BilledChange, RecordingComparison
from tare.replay.suite_report import shortened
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
from tare.terminal import escaped
from tare.wording import counted, dollars, listed, per_cent, signed_per_cent

ON_SCREEN = 4
"""How many causes, and how many tests, the terminal has room for."""
_ID_COLUMNS, _CAUSE_COLUMNS, _LINE_COLUMNS = 64, 86, 90
"""With what stands beside them, these fit a line of 100 columns."""


def render(result: RecordingComparison) -> str:
    return to_markdown("tare compare: two recordings", layout(result))


def layout(result: RecordingComparison) -> Iterator[Block]:
    yield Answer(_answer(result))
    largest = sorted(result.causes, key=lambda x: -abs(x.per_cent))
    rows = [(x.text, signed_per_cent(x.per_cent)) for x in largest]
    yield Table(("Why", "Cost"), rows)
    short = [(shortened(text, _CAUSE_COLUMNS), change) for text, change in rows[:ON_SCREEN]]
    yield Table(("Why", "Cost"), short, where="screen")
    yield from _tests(result)
    if result.change_per_cent is None and not result.tests:
        yield Table(("Billed", "Old", "New"), _totals(result), where="screen")
    if changed := result.changed_settings:
        yield Paragraph(f"Changed: {shortened('; '.join(changed), _LINE_COLUMNS)}", where="screen")
        yield Notes([phrase("Changed: ", Code(setting)) for setting in changed])
    yield Paragraph(" ".join(_cautions(result)), where="both")
    sources = sorted({f"{price.model} ({price.source})" for price in result.prices})
    prices = Paragraph(f"Both are at today's prices: {listed(sources)}." if sources else "")
    yield from section("Old and new", Table(("Billed", "Old", "New"), _totals(result)), prices)


def _answer(result: RecordingComparison) -> str:
    old, new, change = _cost(result.old), _cost(result.new), result.change_per_cent
    if change is None:
        return f"The change is unknown: the new run's cost is {new}, and the old one's {old}."
    size = f"{per_cent(abs(change))} {'more' if change > 0 else 'less'} than"
    size = size if round(change, 1) else "the same as"
    return f"The new run was billed {size} the old: {new} against {old}."


def _cost(side: Billed | None) -> str:
    if side is None:
        return "not run"
    is_partial = side.uncounted and side.cost_usd is not None
    return f"at least {dollars(side.cost_usd)}" if is_partial else dollars(side.cost_usd)


def _tests(result: RecordingComparison) -> Iterator[Block]:
    """The tables of tests and fixtures, with the largest rise first."""
    changes = result.tests | result.fixtures

    def rank(name: str) -> tuple[bool, float, str]:
        change = changes[name].change_per_cent
        return change is None, -(change or 0), name

    names, header = sorted(changes, key=rank), ("Test", "Old", "New", "Change")
    rows = [(Code(escaped(x)), *_figures(changes[x]), _main_cause(changes[x])) for x in names]
    yield Table((*header, "Why"), rows, text_columns=(0, 4))
    short = [(shortened(escaped(x), _ID_COLUMNS), *_figures(changes[x])) for x in names[:ON_SCREEN]]
    if more := len(names[ON_SCREEN:]):
        short.append((f"And {more:,} more, with --out or --json", "", "", ""))
    yield Table(header, short, where="screen")


def _figures(change: BilledChange) -> tuple[str, str, str]:
    size = "" if change.change_per_cent is None else signed_per_cent(change.change_per_cent)
    return _cost(change.old), _cost(change.new), size


def _main_cause(change: BilledChange) -> str:
    return max(change.causes, key=lambda x: abs(x.per_cent)).text if change.causes else ""


def _cautions(result: RecordingComparison) -> Iterator[str]:
    yield "This is one run of each: replies vary from run to run, and quality was not checked."
    yield from result.warnings
    if uncounted := result.old.uncounted + result.new.uncounted:
        yield f"The figures leave out {counted(uncounted, 'request')} with no counts."
    if result.unpriced:
        yield f"No price is known for {listed(result.unpriced)}. Give one with --prices."


def _totals(result: RecordingComparison) -> list[tuple[str, str, str]]:
    old, new = result.old, result.new
    counts = [
        ("Requests", old.requests, new.requests),
        ("Prompt tokens", old.prompt_tokens, new.prompt_tokens),
        ("… read from the cache", old.cache_read_tokens, new.cache_read_tokens),
        ("… written to the cache", old.cache_write_tokens, new.cache_write_tokens),
        ("Output tokens", old.output_tokens, new.output_tokens),
        ("Tokens embedded", old.embedded_tokens, new.embedded_tokens),
    ]
    rows = [(name, f"{x:,}", f"{y:,}") for name, x, y in counts if x or y]
    return [*rows, ("Cost", _cost(old), _cost(new))]
