"""What each framework did when something went wrong."""

from collections.abc import Sequence

from tare.frameworks.faults.result import FAULTS, MAX_REQUESTS, Fault, FaultRun
from tare.frameworks.report.wording import name
from tare.frameworks.result import Row
from tare.reporting import Block, Notes, Paragraph, Table, section

_TITLES: dict[Fault, str] = {
    "endless": "The model never stops",
    "rate-limit": "A lasting 429",
    "bad-request": "A 400",
    "tool-error": "The tool raises",
}
_CAUSES: dict[Fault, str] = {
    "endless": "a loop",
    "rate-limit": "a 429",
    "bad-request": "a 400",
    "tool-error": "a tool error",
}
_REFUSALS: tuple[Fault, ...] = ("rate-limit", "bad-request")

_INTRODUCTION = """\
Each cell is one conversation in a fresh process, with the framework's default limits on steps, \
retries and tool errors. It gives the number of requests that went to the model, and how the run \
ended."""

_READING = f"""\
A run "raised" if its caller got an error, and "returned" if it did not. tare "stopped" a run that \
went past {MAX_REQUESTS} requests or another of tare's limits. A model that never stops is paid \
for every request, so that column is the bill of a runaway agent. Retrying a 429 is right up to a \
point, but a 400 fails the same way each time. When the tool raises, "returned" after two requests \
means that the model was asked again and could go on, and "raised" that the run ended there. \
Which of those you want depends on your program, so no column is ranked."""


def faults_section(rows: Sequence[Row]) -> list[Block]:
    tried = [(row, _runs(row)) for row in rows if row.faults]
    if not tried:
        return []
    body = [[name(row), *(_cell(runs.get(x)) for x in FAULTS)] for row, runs in tried]
    notes = [
        f"{row.label} on {_CAUSES[fault]} ({run.outcome}): {run.detail}"
        for row, runs in tried
        for fault, run in runs.items()
        if run.detail and run.outcome != "raised"
    ]
    notes += [
        f"{row.label}: its adapter does not set has_defaults, so these are the adapter's limits, "
        "which may not be the framework's."
        for row, runs in tried
        if not all(run.has_defaults for run in runs.values())
    ]
    notes += [
        f"{row.label}: the loop is the adapter's, so only the 429 and the 400 test the framework."
        for row, _ in tried
        if row.own_loop
    ]
    table = Table(["Framework", *_TITLES.values()], body, 1 + len(FAULTS))
    return section("Faults", Paragraph(_INTRODUCTION), table, Notes(notes), Paragraph(_READING))


def _runs(row: Row) -> dict[Fault, FaultRun]:
    """In the table's order, whether the row is fresh or was read from a file with sorted keys."""
    runs = row.faults or {}
    return {fault: runs[fault] for fault in FAULTS if fault in runs}


def _cell(run: FaultRun | None) -> str:
    if not run:
        return ""
    if run.outcome == "unknown":
        return "unknown"
    error = f" {run.detail}" if run.outcome == "raised" and run.detail else ""
    return f"{run.requests}, {run.outcome}{error}"


def worst_fault(row: Row) -> str | None:
    """A phrase for a narrow column: the gravest ending, or else the most requests.

    Where the adapter's own limits applied, the phrase names the adapter.
    """
    if not (runs := _runs(row)):
        return None
    if row.own_loop:  # what the adapter's loop does is not the framework's fault
        runs = {fault: run for fault, run in runs.items() if fault in _REFUSALS} or runs
    fault, run = max(runs.items(), key=lambda x: (_gravity(*x), x[1].requests))
    return _phrase(fault, run) if run.has_defaults else f"adapter: {_phrase(fault, run)}"


def _phrase(fault: Fault, run: FaultRun) -> str:
    cause = _CAUSES[fault]
    if run.outcome in ("hung", "crashed"):
        return f"{'hangs' if run.outcome == 'hung' else 'crashes'} on {cause}"
    if run.outcome == "unknown":
        return f"unknown on {cause}"
    if run.outcome == "stopped" and run.requests < MAX_REQUESTS:
        return f"runs on after {cause}"
    if _is_hidden(fault, run):
        return f"no error on {cause}"
    more = "+" if run.outcome == "stopped" else ""
    times, tries = ("time", "try") if run.requests == 1 else ("times", "tries")
    if fault == "endless":
        return f"loops {run.requests}{more} {times}"
    return f"{run.requests}{more} {tries} on {cause}"


def _gravity(fault: Fault, run: FaultRun) -> int:
    """A cell that says nothing may hide the worst, so it comes before any orderly ending."""
    if _is_hidden(fault, run):
        return 2
    return {"crashed": 4, "hung": 4, "stopped": 3, "unknown": 1}.get(run.outcome, 0)


def _is_hidden(fault: Fault, run: FaultRun) -> bool:
    """The model never answered, and the caller got no error."""
    return fault in _REFUSALS and run.outcome == "returned"
