"""`tare trial`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from tare import terminal
from tare.cli import options
from tare.errors import InputError

if TYPE_CHECKING:
    from tare.results import ResultWriter
    from tare.trial.judge import TrialResult
    from tare.trial.runner.export import Exported

_WITH_JUDGE = ("finished", "baseline", "prices", "out", "as_json")


@click.command()
@click.argument("tasks", type=options.PATH, required=False)
@click.option("--sample", is_flag=True, help="Use a few bundled tasks in place of TASKS.")
@click.option("--with", "savers", multiple=True, metavar="SAVER", help="Try this token saver.")
@click.option(
    "--what-if",
    "what_ifs",
    multiple=True,
    metavar="KEY=VALUE",
    help="Try this setting: effort, model, compact-at or output-cap.",
)
@click.option(
    "--settings",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Try this settings file, in the agent's own format.",
)
@click.option("--max-cost", type=float, metavar="USD", help="Spend at most this many dollars.")
@click.option(
    "--agent",
    default="claude-code",
    show_default=True,
    metavar="NAME",
    help="Run claude-code or codex.",
)
@click.option(
    "--model",
    metavar="NAME",
    help="Use this model.  [default: claude-sonnet-5-5, or gpt-5.6-sol for codex]",
)
@click.option(
    "--repeats",
    default=1,
    show_default=True,
    help="Run each task this often with the change, and as often without.",
)
@options.seed
@click.option("--dry-run", is_flag=True, help="Only check the tasks and the change. It is free.")
@click.option(
    "--allow-unseen", is_flag=True, help="Go on even if the dry run sees a change do nothing."
)
@click.option(
    "--export", type=options.PATH, metavar="FILE", help="Only write the trial as a Harbor job."
)
@click.option(
    "--judge",
    "finished",
    type=options.PATH,
    metavar="JOB|RUNS.csv",
    help="Judge finished runs: a Harbor job's folder, or a CSV file.",
)
@click.option(
    "--baseline",
    default="baseline",
    show_default=True,
    metavar="ARM",
    help="With --judge, compare the other arms with this one.",
)
@options.prices
@options.out_file
@options.as_json
def command(
    finished: Path | None,
    baseline: str,
    dry_run: bool,
    export: Path | None,
    out: Path | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """Say whether a change makes a coding agent cheaper or dearer, from billed runs.

    It runs the real agent on each Harbor task in the folder TASKS, with and without the change.
    The provider's key and address come from its usual variables.
    """
    from tare.results import ResultWriter, to_json

    _refuse_mixed_modes()
    if out and finished and out.resolve() == finished.resolve():
        raise InputError(f"--out {out} would replace the runs; name another file")
    writer = ResultWriter(out, terminal.progress) if out else None
    if finished:
        from tare.trial.judge import judge_finished

        present(judge_finished(finished, baseline, asked["prices"]), writer, as_json)
        return

    from tare.expectations import expected_change
    from tare.trial.runner.export import export_job
    from tare.trial.runner.job import run_dry, run_paid
    from tare.trial.runner.plan import make_trial_plan

    plan = make_trial_plan(out=out, **asked)
    if export and as_json:
        terminal.emit(to_json(export_job(plan, export, terminal.progress)))
    elif export:
        _show_export(export_job(plan, export, terminal.progress))
    elif dry_run:
        present(run_dry(plan, expected_change, terminal.progress), writer, as_json)
    else:
        present(run_paid(plan, writer, expected_change, terminal.progress), writer, as_json)


def _refuse_mixed_modes() -> None:
    """A flag that would be ignored is refused."""
    context = click.get_current_context()
    given = {
        str(x.name): x.opts[0] if isinstance(x, click.Option) else "TASKS"
        for x in context.command.params
        if context.get_parameter_source(str(x.name)) is ParameterSource.COMMANDLINE
    }
    if "finished" in given:
        if others := [flag for name, flag in given.items() if name not in _WITH_JUDGE]:
            raise InputError(f"--judge reads finished runs, so it takes no {others[0]}")
    elif "baseline" in given:
        raise InputError("--baseline goes with --judge")
    elif "export" in given and (others := [given[x] for x in ("dry_run", "out") if x in given]):
        raise InputError(f"--export only writes a job, so it takes no {others[0]}")


def _show_export(exported: "Exported") -> None:
    from tare.reporting import Answer, Listing, Notes, Paragraph, show
    from tare.wording import counted, listed

    left_out = [f"Left out {name}: {cause}." for name, cause in exported.left_out.items()]
    if len(left_out) > 4:
        left_out[3:] = [f"Left out {len(left_out) - 3} more; --json names them."]
    what = f"{listed(exported.arms)} on {counted(exported.tasks, 'task')}"
    cap = "Harbor runs it without tare's relay, so no cap applies. Set a limit at your provider."
    show(
        [
            Answer(f"Wrote {exported.file}, a Harbor job with {what}."),
            Notes([cap, *left_out], where="screen"),
            Paragraph("Run it, and then judge it:", where="screen"),
            Listing("\n".join(exported.commands), where="screen"),
        ]
    )


def present(result: "TrialResult", writer: "ResultWriter | None", as_json: bool) -> None:
    """Print the verdict, and save the result with its report."""
    from tare import reporting, results
    from tare.cli.saving import save_with_report
    from tare.trial.judge.report import layout, render

    if as_json:
        terminal.emit(results.to_json(result))
    else:
        reporting.show(layout(result))
    save_with_report(writer, "trial", result, render(result))
