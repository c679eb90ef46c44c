"""Measuring two sides against each other until the verdicts are clear or the budget is spent."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import Adapter
from tare.frameworks.compare.gate import FIRST_LOOK, judge_counts, look
from tare.frameworks.compare.result import ComparisonResult, Pair
from tare.frameworks.cpu import CpuMeter
from tare.frameworks.dimensions import AT_ONCE, NEW_AGENT
from tare.frameworks.entrant import Entrant
from tare.frameworks.rounds import Pace, on_all_cores, run_round
from tare.frameworks.verdicts import log_ratios
from tare.frameworks.workers import usable_cpus
from tare.frameworks.workload import LIMITS, Mode, Workload
from tare.terminal import Progress, advance, quiet

# Many bursts steady a round's ratio; the cap leaves time for more rounds, which the interval needs.
PACE = Pace(
    bursts=30,
    seconds=0.36,
    minor=(NEW_AGENT, AT_ONCE),
    long_seconds=0.012,
    alike=True,
    abreast=True,
)


@dataclass(frozen=True)
class Contest:
    names: tuple[str, str]
    sides: tuple[Adapter, Adapter]
    workload: Workload
    mode: Mode
    threshold: float
    budget: float
    seed: int
    strict: bool = False


def measure_contest(
    contest: Contest,
    progress: Progress = quiet,
    save: Callable[[ComparisonResult], object] = lambda _: None,
    clock: Callable[[], float] = time.monotonic,
) -> ComparisonResult:
    entrants = [
        Entrant(side, contest.mode, contest.workload, pinned=True, all_or_nothing=True)
        for side in contest.sides
    ]
    order, meter = Random(contest.seed), CpuMeter()
    with ExitStack() as stack:
        for entrant in entrants:
            entrant.set_up(stack, progress)
        start = clock()
        on_all_cores(entrant.rehearse for entrant in entrants)
        for name, entrant in zip(contest.names, entrants, strict=True):
            if entrant.status == "unavailable":
                raise InputError(f"{name} cannot run in Mode {contest.mode}: {entrant.reason}")
        first_round, rounds = clock(), 0
        while True:
            if all(entrant.status == "ok" for entrant in entrants):
                rounds += 1
                progress(advance("comparing", clock() - start, contest.budget))
                with meter.counting(entrants):
                    run_round(entrants, order, PACE)
            now = clock()
            next_ends = now + (now - first_round) / max(rounds, 1)
            out_of_time = next_ends > start + contest.budget or rounds == LIMITS["trials"][1]
            result = _judged(contest, entrants, max(rounds, 1), out_of_time=out_of_time)
            result = replace(result, cpu=meter.use, seconds=round(now - start, 1))
            save(result)
            if not result.partial:
                return result


def _judged(
    contest: Contest, entrants: list[Entrant], rounds: int, *, out_of_time: bool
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
        pinned=bool(usable_cpus()),
        seed=contest.seed,
        strict=contest.strict,
    )
    if old.status != "ok" or new.status != "ok":
        return result
    logs = {x: log_ratios(new.dimensions[x], old.dimensions[x]) for x in old.dimensions}
    changes, stop = look(logs, contest.threshold, out_of_time=out_of_time)
    counts = judge_counts(old, new, contest.threshold)
    tripped = any(x.verdict == "slower" for x in (*changes.values(), *counts.values()))
    if tripped and not stop and (out_of_time or rounds >= FIRST_LOOK):
        stop = "clear"
    pairs = [Pair(old, new, changes, counts)]
    return replace(result, pairs=pairs, tripped=tripped, stop=stop, partial=not stop)
