"""The parts of a replay's summary that are about tests, and about `--record-missing`."""

from collections import Counter
from collections.abc import Iterator

from tare.replay.result import NewlyRecorded, ReplayResult, ScopeVerdict
from tare.reporting import Block, Code, Folded, Notes, Table, phrase
from tare.terminal import escaped
from tare.wording import counted, dollars, listed, signed_per_cent

ON_SCREEN = 4
"""How many tests the terminal has room for, at two lines each."""
IN_REPORT = 50
"""How many tests the report shows before it folds the rest away."""
_ID_COLUMNS, _REASON_COLUMNS = 78, 96
"""With what stands beside them, these fit a line of 100 columns."""


def verdict_counts(result: ReplayResult) -> str:
    """A sentence that counts the tests by their verdicts."""
    if not result.tests:
        return "No test that ran asks a model." if result.tests_not_run else ""
    counts = Counter(_outcome(test) for test in result.tests.values())
    words = {
        "dearer": ("is dearer", "are dearer"),
        "diverged": ("diverged", "diverged"),
        "recorded": ("was recorded", "were recorded"),
        "cheaper": ("is cheaper", "are cheaper"),
        "same": ("costs the same", "cost the same"),
    }
    verbs = {x: many if counts[x] > 1 else one for x, (one, many) in words.items()}
    parts = [f"{counts[x]:,} {verb}" for x, verb in verbs.items() if counts[x]]
    text = f"Of {counted(len(result.tests), 'test')}, {listed(parts)}."
    if len(counts) == 1:
        [outcome], many = counts, len(result.tests) > 1
        subject = f"All {len(result.tests):,} tests" if many else "The one test"
        text = f"{subject} {verbs[outcome]}."
    if shared := sum(name in result.fixtures for name in result.flagged):
        text += f" {counted(shared, 'shared fixture')} did not pass."
    return text


def spending(recorded: NewlyRecorded) -> str:
    if recorded.requests:
        spent = ("at least " if recorded.uncounted else "") + dollars(recorded.spent_usd)
        saved = "" if recorded.saved == recorded.requests else f", and saved {recorded.saved:,}"
        text = f"Spent {spent} on {counted(recorded.requests, 'request')} to the provider{saved}."
    else:
        text = "Spent nothing: no request was missing."
    if recorded.uncounted:
        text += f" There is no count or no price for {recorded.uncounted:,}."
    if recorded.dropped:
        old = counted(recorded.dropped, "old request")
        text += f" Dropped {old}, which had cost {dollars(recorded.dropped_usd)}."
    return text


def flagged_tests(result: ReplayResult) -> Iterator[Block]:
    """The tests that did not pass. A test's id is never wrapped, so that it can be copied."""
    verdicts = result.tests | result.fixtures
    lines = []
    for name in result.flagged[:ON_SCREEN]:
        found = verdicts[name]
        lines.append(f"{_change(found):<9} {shortened(escaped(name), _ID_COLUMNS)}")
        lines.append(f"  {shortened(escaped(_reason(found)), _REASON_COLUMNS)}")
    if more := len(result.flagged[ON_SCREEN:]):
        lines.append(f"And {more:,} more, in the report.")
    yield Notes(lines, where="screen")
    yield _table(result.flagged[:IN_REPORT], verdicts)
    yield Folded(
        "The other tests that did not pass", [_table(result.flagged[IN_REPORT:], verdicts)]
    )


def passed_tests(result: ReplayResult) -> Block:
    verdicts = result.tests | result.fixtures
    names = tuple(sorted(verdicts.keys() - set(result.flagged)))
    return Folded("The tests that passed the gate", [_table(names, verdicts)])


def gone_tests(result: ReplayResult) -> Iterator[Block]:
    if not (gone := result.gone_tests):
        return
    if result.accepted:
        text = f"Dropped the recording of {counted(len(gone), 'renamed or deleted test')}"
    else:
        text = f"{counted(len(gone), 'recorded test')} no longer found, which --accept drops"
    first = shortened(escaped(gone[0]), _ID_COLUMNS) + (" and others" if gone[1:] else "")
    yield Notes([f"{text}: {first}"], where="screen")
    yield Notes([phrase(f"{text}: ", *(x for name in gone for x in (Code(escaped(name)), " ")))])


def shortened(text: str, columns: int) -> str:
    """Cut the middle out of a long text, since tests' ids differ at their ends."""
    if len(text) <= columns:
        return text
    return f"{text[: columns // 2]}…{text[columns // 2 + 1 - columns :]}"


def _table(names: tuple[str, ...], verdicts: dict[str, ScopeVerdict]) -> Table:
    rows = [
        (
            Code(escaped(name)),
            _outcome(found),
            dollars(found.old_cost_usd),
            dollars(found.new_cost_usd),
            "" if found.change_per_cent is None else signed_per_cent(found.change_per_cent),
            _reason(found),
        )
        for name in names
        for found in [verdicts[name]]
    ]
    return Table(("Test", "Verdict", "Old", "New", "Change", "Why"), rows, text_columns=(0, 1, 5))


def _outcome(found: ScopeVerdict) -> str:
    return "recorded" if found.recorded and found.verdict == "same" else found.verdict


def _change(found: ScopeVerdict) -> str:
    change = found.change_per_cent
    return found.verdict if change is None else signed_per_cent(change)


def _reason(found: ScopeVerdict) -> str:
    if found.divergences:
        first = found.divergences[0]
        return f"{first.text}: {first.quote}" if first.quote else first.text
    if found.causes and found.verdict != "same":
        return found.causes[-1 if found.verdict == "cheaper" else 0].text
    return ""
