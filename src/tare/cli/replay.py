"""`tare replay`."""

from pathlib import Path
from typing import Any

import click

from tare import terminal
from tare.cli import options


@click.command(options_metavar="")
@click.argument("recording", metavar="RECORDING [OPTIONS]", type=options.PATH)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1)
@options.threshold
@click.option("--runs", default=1, metavar="N", help="Run N times, with one cache between them.")
@click.option("--accept", is_flag=True, help="Compare later replays with this run.")
@click.option("--record-missing", is_flag=True, help="Pay for what has no recording, and save it.")
@click.option(
    "--ignore-field",
    "ignore_fields",
    multiple=True,
    metavar="NAME",
    help="Take a change in this request field as free.",
)
@options.prices
@options.out_file
@options.as_json
def command(
    recording: Path, argv: tuple[str, ...], out: Path | None, as_json: bool, **flags: Any
) -> int:
    """Run COMMAND with a recording in place of the model. Exit 1 if it is dearer, or diverges.

    The app's own tools really run again, refunds and emails included. Stub the live ones first.

    \b
      tare replay agent.tare -- python app.py    # or -- pytest, for a verdict on each test
    """
    from tare.replay.report import layout, render
    from tare.replay.run import replay, writer_for
    from tare.reporting import show
    from tare.results import ResultWriter, new_run_folder, to_json

    writer = writer_for(recording, out or Path(".tare/run/replay.json"), terminal.progress)
    result = replay(recording, argv, stdout_to_stderr=as_json, progress=terminal.progress, **flags)
    if as_json:
        terminal.emit(to_json(result))
    else:
        show(layout(result))
    if not out:  # made only now, so that the app's tools do not see it
        writer = ResultWriter(new_run_folder("replay") / "replay.json", terminal.progress)
    writer.finish(result, render(result))
    return int(not result.passed)
