"""Judging a saver's reply: did the answer survive?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tare.hosts import Observation
from tare.savers import Driver
from tare.tokens.facts import Fact, describe, missing, without_echo
from tare.tokens.result import Miss
from tare.tokens.scenarios import Scenario

_QUOTED_CHARACTERS = 300
"""This much of a failed call's last line is enough to show its error."""


@dataclass(frozen=True)
class Judgement:
    """What was wrong with a saver's reply. With no `miss`, the answer survived."""

    miss: Miss | None = None
    reason: str | None = None
    lost_facts: tuple[Fact, ...] = ()
    exit_status: Literal["changed", "hidden"] | None = None
    misleading: bool = False


def judge(scenario: Scenario, driver: Driver, seen: Observation, *, silent: bool) -> Judgement:
    """Checks a saver's reply. `silent` says that the plain call prints nothing either."""
    if seen.fault:
        return dead_end(scenario, seen)
    if driver.crashed(seen.text):
        return fault_judgement(last_line(seen))
    lost = missing(scenario.facts, answer(scenario, driver, seen))
    runs_the_command = driver.role in ("sandbox", "rewriter")
    status = None
    if runs_the_command:
        status = seen.exit_code if seen.call.tool == "Bash" else driver.exit_code(seen.text)
    looks_well = seen.exit_code == 0 or status == scenario.exit
    if status is not None and status != scenario.exit:
        reason = f"exit status {status} in place of {scenario.exit}"
        if status and lost:
            return replace(fault_judgement(f"{reason}: {last_line(seen)}"), exit_status="changed")
        return Judgement("exit-status", reason, lost, "changed", misleading=status == 0)
    unstated = runs_the_command and status is None and scenario.exit != 0
    hidden: Literal["hidden"] | None = "hidden" if unstated and seen.exit_code == 0 else None
    # A code graph's error may be a list of candidates, which holds the answer or leads to it.
    if not (looks_well or unstated or (driver.role == "graph" and scenario.facts)):
        return fault_judgement(last_line(seen))
    if lost:
        # A host's cut, too, says how to get the rest.
        misleading = looks_well and not (seen.cut or driver.offers_more(seen.text))
        return Judgement("facts", f"lacked {describe(lost)}", lost, hidden, misleading)
    blank = seen.empty or not any(map(str.strip, answer(scenario, driver, seen)))
    if blank and not silent:
        return Judgement("empty", "printed nothing", lost, hidden, looks_well)
    return Judgement(exit_status=hidden)


def dead_end(scenario: Scenario, seen: Observation) -> Judgement:
    """Judges a call that gave no answer at all, or a look-up that leads to none."""
    if seen.fault == "timeout":
        return Judgement("timeout", "timed out")
    if seen.exit_code != 0:
        return fault_judgement(last_line(seen))
    return Judgement("facts", "its look-up did not show the tool", scenario.facts)


def fault_judgement(message: str) -> Judgement:
    """Judges a crash, which says nothing about what the saver keeps, and so loses no fact."""
    return Judgement("crash", f"failed: {message}")


def shown(seen: Observation) -> Iterable[str]:
    """Gives a result's text in pieces. A host's notice that there was none counts as no text."""
    if seen.empty:
        return ()
    return seen.overflow() if seen.overflow else (seen.text,)


def answer(scenario: Scenario, driver: Driver, seen: Observation) -> Iterable[str]:
    """What a saver's reply says beyond what it was told."""
    for piece in shown(seen):
        text = driver.answer(seen.call, piece)
        yield without_echo(text, scenario.run) if scenario.run else text


def last_line(seen: Observation) -> str:
    lines = [] if seen.empty else seen.text.strip().splitlines()
    return lines[-1].strip()[-_QUOTED_CHARACTERS:] if lines else "it printed nothing"
