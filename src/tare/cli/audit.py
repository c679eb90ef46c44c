"""`tare audit`."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from tare import terminal
from tare.cli import options
from tare.errors import InputError

_DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this day on, in local time.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to the end of this day.")
@click.option("--project", metavar="NAME|DIR", help="Only conversations held in this folder.")
@click.option("--totals", "totals_only", is_flag=True, help="Only what was paid.")
@click.option(
    "--with",
    "savers",
    multiple=True,
    metavar="SAVER",
    help="A saver's name, TOML file or folder. Repeat it for a stack.",
)
@click.option("--no-replay", is_flag=True, help="Only a bound for each saver, with no download.")
@click.option(
    "--sample-factor", default=1, metavar="N", help="Try each saver on N times as many results."
)
@options.prices
@options.out_file
@options.as_json
def command(
    paths: tuple[Path, ...],
    since: datetime | None,
    until: datetime | None,
    no_replay: bool,
    out: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Show what you paid, and what to change to pay less.

    Reads the histories at each PATH, or else finds those of Claude Code, Codex, pi, opencode,
    Gemini CLI and Copilot CLI. It changes none of them, sends nothing, and never runs a recorded
    command.
    """
    from tare import results
    from tare.audit.run import audit

    for flag, day in ("--since", since), ("--until", until):
        if day and day.year <= 1970:
            raise InputError(f"{flag} {day.date()}: must be after 1970")
    if since and until and until < since:
        raise InputError(f"--until {until.date()} is before --since {since.date()}; swap them")
    saver = out and results.RoundSaver(out, terminal.progress)
    result = audit(
        paths,
        since=since.date() if since else None,
        until=until.date() if until else None,
        replay=not no_replay,
        progress=terminal.progress,
        warn=terminal.warn,
        **flags,
    )
    from tare import reporting
    from tare.audit.report import layout, render

    if as_json:
        terminal.emit(results.to_json(result))
    else:
        reporting.show(layout(result))
    try:
        saver = saver or results.RoundSaver(
            results.new_run_folder("audit") / "audit.json", terminal.progress
        )
    except InputError as error:  # the answer stands without its file
        terminal.warn(str(error))
        return
    saver.finish(result, render(result))
