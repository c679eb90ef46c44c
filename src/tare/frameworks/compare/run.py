"""Measuring two sides against each other until the verdicts are clear or the budget is spent."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import Adapter
from tare.frameworks.compare.gate import look
from tare.frameworks.compare.result import ComparisonResult, Pair
from tare.frameworks.cpu import CpuMeter
from tare.frameworks.entrant import Entrant
from tare.frameworks.rounds import Pace, run_round
from tare.frameworks.verdicts import log_ratios
from tare.frameworks.workload import LIMITS, Mode, Workload
from tare.terminal import Progress, advance, quiet

# Many bursts steady a round's ratio; the cap leaves time for more rounds, which the interval needs.
PACE = Pace(bursts=20, seconds=0.7)


@dataclass(frozen=True)
class Contest:
    names: tuple[str, str]
    sides: tuple[Adapter, Adapter]
    workload: Workload
    mode: Mode
    threshold: float
    budget: float
    seed: int


def measure_contest(
    contest: Contest,
    progress: Progress = quiet,
    save: Callable[[ComparisonResult], object] = lambda _: None,
) -> ComparisonResult:
    entrants = [Entrant(x, contest.mode, contest.workload, pinned=True) for x in contest.sides]
    order, meter = Random(contest.seed), CpuMeter()
    with ExitStack() as stack:
        for entrant in entrants:
            entrant.set_up(stack, progress)
        start = time.monotonic()
        for name, entrant in zip(contest.names, entrants, strict=True):
            entrant.rehearse()
            if entrant.status == "unavailable":
                raise InputError(f"{name} cannot run in Mode {contest.mode}: {entrant.reason}")
        first_round, rounds = time.monotonic(), 0
        while True:
            if all(entrant.status == "ok" for entrant in entrants):
                rounds += 1
                progress(advance("comparing", time.monotonic() - start, contest.budget))
                with meter.counting(entrants):
                    run_round(entrants, order, PACE)
            now = time.monotonic()
            next_ends = now + (now - first_round) / max(rounds, 1)
            last = next_ends > start + contest.budget or rounds == LIMITS["trials"][1]
            result = _judged(contest, entrants, max(rounds, 1), last=last)
            result = replace(result, cpu=meter.use, seconds=round(now - start, 1))
            save(result)
            if not result.partial:
                return result


def _judged(
    contest: Contest, entrants: list[Entrant], rounds: int, *, last: bool
) -> ComparisonResult:
    old, new = (entrant.row() for entrant in entrants)
    result = ComparisonResult(
        old=contest.names[0],
        new=contest.names[1],
        workload=replace(contest.workload, trials=rounds),
        threshold=contest.threshold,
        pairs=[Pair(old, new, {})],
        paired=True,
        stop="fault",
        pinned=sys.platform == "linux",
        seed=contest.seed,
    )
    if old.status != "ok" or new.status != "ok":
        return result
    logs = {x: log_ratios(new.dimensions[x], old.dimensions[x]) for x in old.dimensions}
    changes, clear = look(logs, contest.threshold, last=last)
    return replace(
        result,
        pairs=[Pair(old, new, changes)],
        tripped=any(change.verdict == "slower" for change in changes.values()),
        stop="clear" if clear else "budget" if last else None,
        partial=not (clear or last),
    )
