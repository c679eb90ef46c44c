"""Measuring the adapters, mode by mode and round by round."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.benchmark import Benchmark
from tare.frameworks.cpu import CpuMeter
from tare.frameworks.dimensions import (
    STANDARD,
    STREAMED_CPU,
    STREAMING,
    UNDER_LOAD,
    DimensionSpec,
    dimension_infos,
)
from tare.frameworks.load import LoadBenchmark
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.profiling.run import profile
from tare.frameworks.result import FrameworksResult, Row, Series, Sweep
from tare.frameworks.rounds import Schedule, on_all_cores, run_round
from tare.frameworks.streaming import StreamingBenchmark
from tare.frameworks.workload import Mode
from tare.terminal import Progress, advance, quiet

_STAGES = {"A": "timing with a stub for the model", "W": "timing with the real clients"}


@dataclass(frozen=True)
class _Group:
    """Benchmarks that share their rounds, so that their timings are paired."""

    title: str
    benchmarks: list[Benchmark]
    sweep: Sweep | None = None


def measure(
    plan: MatrixPlan,
    progress: Progress = quiet,
    save: Callable[[FrameworksResult], object] = lambda _: None,
) -> FrameworksResult:
    """Modes A and W. `save` gets the result so far, marked as partial, after every round."""
    groups, order = list(_groups(plan)), Random(plan.seed)
    result = FrameworksResult(workload=plan.workload, results=[], seed=plan.seed, partial=True)
    result = replace(result, dimensions=dimension_infos(_specs(plan)), load_agents=plan.load)
    meter = CpuMeter()
    for index, group in enumerate(groups):
        with ExitStack() as stack:
            for benchmark in group.benchmarks:
                benchmark.set_up(stack, progress)
            progress(advance(group.title, 0, plan.workload.trials))
            on_all_cores(benchmark.launch_unrecorded for benchmark in group.benchmarks)
            for number in range(1, plan.workload.trials + 1):
                with meter.counting(group.benchmarks):
                    run_round(group.benchmarks, order, Schedule())
                result = _with_groups(replace(result, cpu=meter.use), plan, groups[: index + 1])
                save(result)
                progress(advance(group.title, number, plan.workload.trials))
            for benchmark in group.benchmarks:
                benchmark.check_figures(progress)
            result = _with_groups(result, plan, groups[: index + 1])
    result = replace(result, partial=False)
    if plan.profile:
        save(result)
        benchmarks = [x for group in groups if not group.sweep for x in group.benchmarks]
        result = replace(result, results=[_profiled(x, progress) for x in benchmarks])
    return result


def _profiled(benchmark: Benchmark, progress: Progress) -> Row:
    row = benchmark.row()
    if row.status != "ok":
        return row
    progress(f"profiling {row.label}")
    return replace(row, profile=profile(benchmark.adapter, benchmark.mode, benchmark.workload))


def _specs(plan: MatrixPlan) -> tuple[DimensionSpec, ...]:
    specs = list(STANDARD)
    if plan.stream or plan.load:
        specs.append(STREAMED_CPU)
    if plan.stream:
        specs += STREAMING
    if plan.load:
        specs += UNDER_LOAD
    return tuple(specs)


def _benchmark(adapter: Adapter, mode: Mode, plan: MatrixPlan) -> Benchmark:
    if mode == "W" and plan.load:
        return LoadBenchmark(adapter, plan.workload, _specs(plan), plan.prices, plan.load)
    if mode == "W" and plan.stream:
        return StreamingBenchmark(adapter, plan.workload, _specs(plan), plan.prices)
    return Benchmark(adapter, mode, plan.workload, prices=plan.prices)


def _groups(plan: MatrixPlan) -> Iterator[_Group]:
    modes = [mode for mode in plan.modes if mode != "B"]
    for mode in modes:
        yield _Group(_STAGES[mode], [_benchmark(x, mode, plan) for x in plan.adapters])
    for sweep in plan.sweeps:
        workloads = [replace(plan.workload, **{sweep.parameter: x}) for x in sweep.values]
        specs = [x for x in STANDARD if x.grows_with == sweep.parameter]
        for mode in modes:
            for adapter in plan.adapters:
                benchmarks = [Benchmark(adapter, mode, x, specs) for x in workloads]
                yield _Group(f"growth with {sweep.parameter}", benchmarks, sweep)


def _with_groups(
    result: FrameworksResult, plan: MatrixPlan, groups: list[_Group]
) -> FrameworksResult:
    def rows(sweep: Sweep | None) -> list[list[Row]]:
        return [[x.row() for x in group.benchmarks] for group in groups if group.sweep is sweep]

    return replace(
        result,
        results=[row for group in rows(None) for row in group],
        prices=plan.prices.used(),
        sweeps=[replace(x, series=[Series(points) for points in rows(x)]) for x in plan.sweeps],
    )
