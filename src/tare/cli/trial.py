"""`tare trial`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tare import terminal
from tare.cli import options
from tare.errors import InputError

if TYPE_CHECKING:
    from tare.results import RoundSaver
    from tare.trial.judge import TrialResult


@click.command()
@click.option(
    "--judge",
    "finished",
    type=options.PATH,
    required=True,
    metavar="JOB|RUNS.csv",
    help="Judge finished runs: a Harbor job's folder, or a CSV file.",
)
@click.option(
    "--baseline",
    default="baseline",
    show_default=True,
    metavar="ARM",
    help="With --judge, the arm that the others are compared with.",
)
@options.prices
@options.out_file
@options.as_json
def command(
    finished: Path, baseline: str, prices: Path | None, out: Path | None, as_json: bool
) -> None:
    """Say whether a change makes a coding agent cheaper or dearer, from billed runs."""
    from tare.results import RoundSaver
    from tare.trial.judge import judge_finished

    if out and out.resolve() == finished.resolve():
        raise InputError(f"--out {out} would replace the runs; name another file")
    saver = RoundSaver(out, terminal.progress) if out else None
    present(judge_finished(finished, baseline, prices), saver, as_json)


def present(result: "TrialResult", saver: "RoundSaver | None", as_json: bool) -> None:
    """Print the verdict, and save the result with its report."""
    from tare import reporting, results
    from tare.trial.judge.report import layout, render

    if as_json:
        terminal.emit(results.to_json(result))
    else:
        reporting.show(layout(result))
    try:
        saver = saver or results.RoundSaver(
            results.new_run_folder("trial") / "trial.json", terminal.progress
        )
    except InputError as error:  # the answer stands without its file
        terminal.warn(str(error))
        return
    saver.finish(result, render(result))
