"""The frameworks job from end to end: measure, saving each round, then write the report."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from tare.frameworks.faults.run import with_faults
from tare.frameworks.live.run import LiveMode
from tare.frameworks.live.settings import LiveSettings
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.report import render
from tare.frameworks.result import FrameworksResult
from tare.frameworks.run import measure
from tare.results import ResultWriter
from tare.terminal import Progress, quiet


def run_frameworks(
    plan: MatrixPlan,
    out: Path | None,
    progress: Progress = quiet,
    present: Callable[[FrameworksResult], object] | None = None,
) -> FrameworksResult:
    """With `out`, the result goes there and its report beside it."""
    if out is None:
        return _all_modes(plan, progress, lambda _: None)
    with ResultWriter(out, progress) as save:
        result = _all_modes(plan, progress, save)
        save.finish(result, render(result), present)
    return result


def _all_modes(
    plan: MatrixPlan, progress: Progress, save: Callable[[FrameworksResult], object]
) -> FrameworksResult:
    live = LiveMode(plan.live or LiveSettings()) if "B" in plan.modes else None
    result = measure(plan, progress, save)
    if plan.faults:
        result = with_faults(result, plan.adapters, progress)
    if not live:
        return result
    earlier = replace(result, partial=True)
    return replace(live.measure(plan.adapters, earlier, progress, save), partial=False)
