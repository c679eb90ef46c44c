"""`tare audit`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tare import terminal
from tare.cli import options
from tare.errors import InputError

if TYPE_CHECKING:
    from tare.audit.result import AuditResult

_DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Start on this day, in local time.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Stop at the end of this day.")
@click.option(
    "--project", metavar="NAME|DIR", help="Read only the conversations held in this project folder."
)
@click.option(
    "--what-if",
    "what_ifs",
    multiple=True,
    metavar="KEY=VALUE",
    help="Price this in place of tare's own plan: compact-at=TOKENS, cache=5m|1h, "
    "output-cap=TOKENS or model=NAME. Repeat it to price several together.",
)
@click.option("--no-plan", is_flag=True, help="Do not look for settings to change.")
@click.option("--totals", "totals_only", is_flag=True, help="Show only what was paid.")
@click.option(
    "--with",
    "savers",
    multiple=True,
    metavar="SAVER",
    help="Judge this saver: a name, a TOML file or a folder. Repeat it to judge several together.",
)
@click.option(
    "--no-replay",
    is_flag=True,
    help="Install no saver, and show only the most that each could save.",
)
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
    no_plan: bool,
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
    writer = results.ResultWriter(out, terminal.progress) if out else None
    shown_early = False

    def show_plan(so_far: "AuditResult") -> None:
        nonlocal shown_early
        if not as_json:
            from tare import reporting
            from tare.audit.report import layout

            reporting.show(layout(so_far, savers_named=bool(flags["savers"])))
            shown_early = True

    result = audit(
        paths,
        since=since.date() if since else None,
        until=until.date() if until else None,
        replay=not no_replay,
        plan=not no_plan,
        on_plan=show_plan,
        progress=terminal.progress,
        warn=terminal.warn,
        **flags,
    )
    from tare import reporting
    from tare.audit.report import layout, render
    from tare.audit.savers_report import savers_section
    from tare.cli.saving import save_with_report

    if as_json:
        terminal.emit(results.to_json(result))
    elif shown_early:
        reporting.show(savers_section(result), continues=True)
    else:
        reporting.show(layout(result))
    save_with_report(writer, "audit", result, render(result))
