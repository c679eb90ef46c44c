"""`tare report`."""

from pathlib import Path

import click

from tare.cli import options
from tare.errors import InputError


@click.command(short_help="Rebuild a report from result files.")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, metavar="FILE", help="Write the Markdown here.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(paths: tuple[Path, ...], out: Path | None, as_json: bool) -> None:
    """Print the Markdown report on result files of one kind.

    Give a token run's arms together. Framework results from several machines go side by side.
    """
    from tare.formats import build_report, load
    from tare.results import check_writable, to_json, write_file
    from tare.terminal import tell

    if out:
        check_writable(out)
        if out.resolve() in [path.resolve() for path in paths]:
            raise InputError(f"--out {out} is one of the result files; name a Markdown file")
    report = build_report([load(path) for path in paths])
    if out:
        write_file(out, report.markdown)
        tell(f"report: {out}")
    if as_json or not out:
        click.echo(to_json(report.findings) if as_json else report.markdown, nl=False)
