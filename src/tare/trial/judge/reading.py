"""Judging runs that were made elsewhere."""

from pathlib import Path

from tare.errors import InputError, unknown_name
from tare.prices import Prices
from tare.trial.judge.harbor_job import read_job
from tare.trial.judge.result import BASELINE, Run, TrialResult
from tare.trial.judge.runs_csv import read_csv
from tare.trial.judge.verdicts import judge


def read_runs(path: Path, prices: Prices) -> tuple[list[Run], list[str]]:
    """The runs of a Harbor job or a CSV file, and what a reader should know about them."""
    if path.is_dir():
        return read_job(path, prices)
    if path.suffix.lower() == ".json":
        raise InputError(f"{path}: name the Harbor job's folder, or a CSV file")
    return read_csv(path), []


def judge_finished(path: Path, baseline: str = BASELINE, prices: Path | None = None) -> TrialResult:
    """Compare each arm of a Harbor job or a CSV file with the arm named `baseline`."""
    table = Prices.load(prices)
    runs, notes = read_runs(path, table)
    arms = sorted({run.arm for run in runs})
    if len(arms) < 2:
        raise InputError(f"{path}: every run is of the arm {arms[0]!r}, and a trial needs two")
    named = [arm for arm in arms if arm.casefold() == baseline.casefold()]
    if baseline not in arms and len(named) != 1:
        cause = unknown_name("arm", baseline, arms)
        raise InputError(f"{path}: name the baseline with --baseline: {cause}")
    return judge(
        runs,
        baseline=baseline if baseline in arms else named[0],
        source=path.resolve().name,
        prices=table.used(),
        notes=notes,
    )
