"""`tare run`."""

from pathlib import Path

import click

from tare.cli import options
from tare.terminal import progress, say


@click.command(short_help="Run both benchmarks on the bundled defaults.")
@click.option("--out", type=options.PATH, metavar="DIR", help="[default: under .tare/]")
@options.seed
@options.as_json
def command(out: Path | None, seed: int, as_json: bool) -> int:
    """Run `tare frameworks` and `tare tokens --sample`, setting up what they need."""
    from tare import api
    from tare.frameworks import report as frameworks_report
    from tare.reporting import show
    from tare.results import check_writable, new_run_folder, to_json
    from tare.tokens import report as tokens_report
    from tare.tokens.output import REPORT

    folder = out or new_run_folder("run")
    check_writable(folder / REPORT)
    progress("1 of 2: what does each framework cost?")
    matrix = api.frameworks(out=folder / "frameworks.json", seed=seed, progress=progress)
    if not as_json:
        say()
        frameworks_report.print_summary(matrix)
    progress("\n2 of 2: what do the savers save?")
    savings = tokens_report.summarise(
        api.tokens(sample=True, out=folder, seed=seed, progress=progress)
    )
    if as_json:
        click.echo(to_json({"frameworks": matrix, "tokens": savings}), nl=False)
    else:
        say()
        show(tokens_report.layout(savings))
    reports = f"\nReports:\n  {folder / 'frameworks.md'}\n  {folder / REPORT}"
    (progress if as_json else say)(reports)
    return int(bool(savings.failed) or not matrix.all_well)
