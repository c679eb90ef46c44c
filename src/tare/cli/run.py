"""`tare run`."""

from collections.abc import Sequence
from pathlib import Path

import click

from tare.cli import options
from tare.reporting import Answer, Layout, Notes, Table, show, to_screen
from tare.terminal import emit, progress, say, tell

SCREEN_LINES = 24


@click.command(short_help="Run both benchmarks on the bundled defaults.")
@click.option(
    "--out",
    type=options.PATH,
    metavar="DIR",
    help="Write the results to this folder.  [default: under .tare/]",
)
@options.seed
@options.as_json
def command(out: Path | None, seed: int, as_json: bool) -> int:
    """Run `tare frameworks` and `tare tokens --sample`, setting up what they need."""
    from tare import api
    from tare.frameworks import report as frameworks_report
    from tare.results import check_writable, new_run_folder, to_json
    from tare.tokens import report as tokens_report
    from tare.tokens.output import REPORT

    folder = out or new_run_folder("run")
    check_writable(folder / REPORT)

    def stage(text: str) -> None:
        # Where each file went is said once, at the end.
        if not text.startswith("result: "):
            progress(text)

    matrix = api.frameworks(out=folder / "frameworks.json", seed=seed, progress=stage)
    savings = tokens_report.summarise(
        api.tokens(sample=True, out=folder, seed=seed, progress=stage)
    )
    all_well = matrix.all_well and not savings.failed
    last = f"Reports: {folder / 'frameworks.md'} and {REPORT} beside it"
    last = last if all_well else f"Something failed. {last}"
    if as_json:
        emit(to_json({"frameworks": matrix, "tokens": savings}))
        tell(last)
    else:
        for half in _one_screen(frameworks_report.layout(matrix), tokens_report.layout(savings)):
            show(half)
            say()
        say(last)
    return int(not all_well)


def _one_screen(*layouts: Layout) -> Sequence[Layout]:
    """Each job's answer and table, and as many of their notes as there is room for."""
    halves = [
        [x for x in layout if x and x.where != "report" and isinstance(x, Answer | Table | Notes)]
        for layout in layouts
    ]
    notes = [x for half in halves for x in half if isinstance(x, Notes)]
    while True:
        kept = [[x for x in half if x in notes or not isinstance(x, Notes)] for half in halves]
        if sum(len(to_screen(half).splitlines()) + 1 for half in kept) < SCREEN_LINES or not notes:
            return kept
        notes.pop()
