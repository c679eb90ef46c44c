"""`tare tasks`."""

from pathlib import Path

import click

from tare import terminal
from tare.cli import options


@click.command()
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="DIR",
    help="Write the tasks to this new folder.",
)
@click.option(
    "--test", required=True, metavar="COMMAND", help="Run the project's tests with this command."
)
@click.option(
    "--setup",
    default="",
    metavar="COMMAND",
    help="Install the project's dependencies with this command, once.",
)
@click.option(
    "--repo",
    type=options.PATH,
    default=".",
    metavar="DIR",
    help="Take the commits from this repository.  [default: .]",
)
@click.option("--limit", default=50, show_default=True, metavar="N", help="Stop at N tasks.")
@options.as_json
def command(out: Path, test: str, setup: str, repo: Path, limit: int, as_json: bool) -> int:
    """Make tasks for a trial, from commits whose tests fail before and pass after.

    Both commands run in a scratch copy, with no sandbox. Exits 1 if no commit makes a task.

    \b
      tare tasks --out tasks --setup "pip install -e . pytest" --test pytest
    """
    from tare.reporting import show
    from tare.results import to_json, write_file
    from tare.trial.tasks.making import make_tasks
    from tare.trial.tasks.report import layout

    made = make_tasks(out, test, setup=setup, repo=repo, limit=limit, progress=terminal.progress)
    if made.tasks:
        write_file(out / "tasks.json", to_json(made))
    if as_json:
        terminal.emit(to_json(made))
    else:
        show(layout(made))
    return int(not made.tasks)
