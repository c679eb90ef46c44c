"""A comparison from end to end: measure, saving each round, then write the report."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tare.errors import InputError
from tare.frameworks.compare.files import compare_files
from tare.frameworks.compare.report import render_comparison
from tare.frameworks.compare.result import ComparisonResult
from tare.frameworks.compare.run import ComparisonPlan, measure_comparison
from tare.frameworks.compare.sides import open_side
from tare.frameworks.workload import Mode, Workload
from tare.results import ResultWriter, new_run_folder
from tare.terminal import Progress

MAX_BUDGET_SECONDS = 86_400


def run_comparison(
    old: str,
    new: str,
    *,
    threshold: float,
    budget: float,
    mode: Mode,
    python: str | None,
    seed: int,
    strict: bool,
    out: Path | None,
    progress: Progress,
    present: Callable[[ComparisonResult], object],
    **sizes: int,
) -> ComparisonResult:
    if not 0 < budget <= MAX_BUDGET_SECONDS:
        raise InputError(f"--budget must be above 0 and at most {MAX_BUDGET_SECONDS} seconds")
    workload = Workload(**sizes)
    with ExitStack() as stack:
        sides = open_side(old, stack, python), open_side(new, stack, python)
        plan = ComparisonPlan((old, new), sides, workload, mode, threshold, budget, seed, strict)
        with ResultWriter(out or new_run_folder("compare") / "compare.json", progress) as save:
            result = measure_comparison(plan, progress, save)
            save.finish(result, render_comparison(result), present)
    return result


def run_on_files(old: Path, new: Path, threshold: float, out: Path | None) -> ComparisonResult:
    result = compare_files(old, new, threshold)
    if out:
        ResultWriter(out).finish(result, render_comparison(result))
    return result
