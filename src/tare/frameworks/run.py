"""Measuring a field of adapters, mode by mode and round by round."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.cpu import CpuMeter
from tare.frameworks.dimensions import STANDARD, STREAMED_CPU, STREAMING, UNDER_LOAD, Gauge, legends
from tare.frameworks.entrant import Entrant
from tare.frameworks.load import LoadEntrant
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.profiling.run import profile
from tare.frameworks.result import FrameworksResult, Row, Series, Sweep
from tare.frameworks.rounds import Pace, on_all_cores, run_round
from tare.frameworks.streaming import StreamingEntrant
from tare.frameworks.workload import Mode
from tare.terminal import Progress, advance, quiet

_STAGES = {"A": "timing with a stub for the model", "W": "timing with the real clients"}


@dataclass(frozen=True)
class _Heat:
    """Entrants that share their rounds, so that their timings are paired."""

    title: str
    entrants: list[Entrant]
    sweep: Sweep | None = None


def measure(
    plan: MatrixPlan,
    progress: Progress = quiet,
    save: Callable[[FrameworksResult], object] = lambda _: None,
) -> FrameworksResult:
    """Modes A and W. `save` gets the result so far, marked as partial, after every round."""
    heats, order = list(_heats(plan)), Random(plan.seed)
    result = FrameworksResult(workload=plan.workload, results=[], seed=plan.seed, partial=True)
    result = replace(result, dimensions=legends(_gauges(plan)), load_agents=plan.load)
    meter = CpuMeter()
    for index, heat in enumerate(heats):
        with ExitStack() as stack:
            for entrant in heat.entrants:
                entrant.set_up(stack, progress)
            progress(advance(heat.title, 0, plan.workload.trials))
            on_all_cores(entrant.rehearse for entrant in heat.entrants)
            for number in range(1, plan.workload.trials + 1):
                with meter.counting(heat.entrants):
                    run_round(heat.entrants, order, Pace())
                result = _with_heats(replace(result, cpu=meter.use), plan, heats[: index + 1])
                save(result)
                progress(advance(heat.title, number, plan.workload.trials))
            for entrant in heat.entrants:
                entrant.check_figures(progress)
            result = _with_heats(result, plan, heats[: index + 1])
    result = replace(result, partial=False)
    if plan.profile:
        save(result)
        entrants = [x for heat in heats if not heat.sweep for x in heat.entrants]
        result = replace(result, results=[_profiled(x, progress) for x in entrants])
    return result


def _profiled(entrant: Entrant, progress: Progress) -> Row:
    row = entrant.row()
    if row.status != "ok":
        return row
    progress(f"profiling {row.label}")
    return replace(row, profile=profile(entrant.adapter, entrant.mode, entrant.workload))


def _gauges(plan: MatrixPlan) -> tuple[Gauge, ...]:
    gauges = list(STANDARD)
    if plan.stream or plan.load:
        gauges.append(STREAMED_CPU)
    if plan.stream:
        gauges += STREAMING
    if plan.load:
        gauges += UNDER_LOAD
    return tuple(gauges)


def _entrant(adapter: Adapter, mode: Mode, plan: MatrixPlan) -> Entrant:
    if mode == "W" and plan.load:
        return LoadEntrant(adapter, plan.workload, _gauges(plan), plan.prices, plan.load)
    if mode == "W" and plan.stream:
        return StreamingEntrant(adapter, plan.workload, _gauges(plan), plan.prices)
    return Entrant(adapter, mode, plan.workload, prices=plan.prices)


def _heats(plan: MatrixPlan) -> Iterator[_Heat]:
    modes = [mode for mode in plan.modes if mode != "B"]
    for mode in modes:
        yield _Heat(_STAGES[mode], [_entrant(x, mode, plan) for x in plan.field])
    for sweep in plan.sweeps:
        workloads = [replace(plan.workload, **{sweep.parameter: x}) for x in sweep.values]
        gauges = [x for x in STANDARD if x.grows_with == sweep.parameter]
        for mode in modes:
            for adapter in plan.field:
                entrants = [Entrant(adapter, mode, x, gauges) for x in workloads]
                yield _Heat(f"growth with {sweep.parameter}", entrants, sweep)


def _with_heats(result: FrameworksResult, plan: MatrixPlan, heats: list[_Heat]) -> FrameworksResult:
    def rows(sweep: Sweep | None) -> list[list[Row]]:
        return [[x.row() for x in heat.entrants] for heat in heats if heat.sweep is sweep]

    return replace(
        result,
        results=[row for heat in rows(None) for row in heat],
        prices=plan.prices.used(),
        sweeps=[replace(x, series=[Series(points) for points in rows(x)]) for x in plan.sweeps],
    )
