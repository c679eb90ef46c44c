"""Measuring two sides against each other until the verdicts are clear or the budget is spent."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import Adapter
from tare.frameworks.benchmark import Benchmark
from tare.frameworks.compare.gate import FIRST_LOOK, judge_counts, look
from tare.frameworks.compare.result import ComparisonResult, Pair
from tare.frameworks.cpu import CpuMeter
from tare.frameworks.dimensions import AT_ONCE, NEW_AGENT
from tare.frameworks.rounds import Schedule, on_all_cores, run_round
from tare.frameworks.verdicts import log_ratios
from tare.frameworks.workers import usable_cpus
from tare.frameworks.workload import LIMITS, Mode, Workload
from tare.terminal import Progress, advance, quiet

# Many bursts steady a round's ratio; the cap leaves time for more rounds, which the interval needs.
SCHEDULE = Schedule(
    bursts=30,
    seconds=0.36,
    minor=(NEW_AGENT, AT_ONCE),
    long_seconds=0.012,
    alike=True,
    abreast=True,
)


@dataclass(frozen=True)
class ComparisonPlan:
    names: tuple[str, str]
    sides: tuple[Adapter, Adapter]
    workload: Workload
    mode: Mode
    threshold: float
    budget: float
    seed: int
    strict: bool = False


def measure_comparison(
    plan: ComparisonPlan,
    progress: Progress = quiet,
    save: Callable[[ComparisonResult], object] = lambda _: None,
    clock: Callable[[], float] = time.monotonic,
) -> ComparisonResult:
    benchmarks = [
        Benchmark(side, plan.mode, plan.workload, pinned=True, all_or_nothing=True)
        for side in plan.sides
    ]
    order, meter = Random(plan.seed), CpuMeter()
    with ExitStack() as stack:
        for benchmark in benchmarks:
            benchmark.set_up(stack, progress)
        start = clock()
        on_all_cores(benchmark.launch_unrecorded for benchmark in benchmarks)
        for name, benchmark in zip(plan.names, benchmarks, strict=True):
            if benchmark.status == "unavailable":
                raise InputError(f"{name} cannot run in Mode {plan.mode}: {benchmark.reason}")
        first_round, rounds = clock(), 0
        while True:
            if all(benchmark.status == "ok" for benchmark in benchmarks):
                rounds += 1
                progress(advance("comparing", clock() - start, plan.budget))
                with meter.counting(benchmarks):
                    run_round(benchmarks, order, SCHEDULE)
            now = clock()
            next_ends = now + (now - first_round) / max(rounds, 1)
            out_of_time = next_ends > start + plan.budget or rounds == LIMITS["trials"][1]
            result = _judged(plan, benchmarks, max(rounds, 1), out_of_time=out_of_time)
            result = replace(result, cpu=meter.use, seconds=round(now - start, 1))
            save(result)
            if not result.partial:
                return result


def _judged(
    plan: ComparisonPlan, benchmarks: list[Benchmark], rounds: int, *, out_of_time: bool
) -> ComparisonResult:
    old, new = (benchmark.row() for benchmark in benchmarks)
    result = ComparisonResult(
        old=plan.names[0],
        new=plan.names[1],
        workload=replace(plan.workload, trials=rounds),
        threshold=plan.threshold,
        pairs=[Pair(old, new, {})],
        paired=True,
        stop="fault",
        pinned=bool(usable_cpus()),
        seed=plan.seed,
        strict=plan.strict,
    )
    if old.status != "ok" or new.status != "ok":
        return result
    logs = {x: log_ratios(new.dimensions[x], old.dimensions[x]) for x in old.dimensions}
    changes, stop = look(logs, plan.threshold, out_of_time=out_of_time)
    counts = judge_counts(old, new, plan.threshold)
    tripped = any(x.verdict == "slower" for x in (*changes.values(), *counts.values()))
    if tripped and not stop and (out_of_time or rounds >= FIRST_LOOK):
        stop = "clear"
    pairs = [Pair(old, new, changes, counts)]
    return replace(result, pairs=pairs, tripped=tripped, stop=stop, partial=not stop)
