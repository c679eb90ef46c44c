"""`tare frameworks`."""

from pathlib import Path
from typing import Any

import click

from tare.cli import options
from tare.terminal import emit, progress


@click.command(short_help="What does each agent framework cost?")
@click.option("--only", multiple=True, metavar="NAME[@VERSION]", help="Run this bundled framework.")
@click.option("--all", "everything", is_flag=True, help="Run every bundled framework.")
@click.option(
    "--adapter",
    "adapters",
    multiple=True,
    type=options.PATH,
    metavar="DIR",
    help="Run your own adapter, in this folder.",
)
@options.python
@click.option(
    "--mode",
    "modes",
    multiple=True,
    type=click.Choice(["A", "W", "B"], case_sensitive=False),
    metavar="A|W|B",
    help="A replaces the model's client with a stub. W gives the real client scripted replies. "
    "B pays for a real model.  [default: A]",
)
@click.option(
    "--trials",
    default=7,
    show_default=True,
    help="Measure each framework in this many fresh processes.",
)
@options.workload
@click.option("--sweep", "sweeps", multiple=True, metavar="K=1,50,200", help="Vary K, N or T too.")
@click.option("--stream", is_flag=True, help="Also time a streamed reply, in Mode W.")
@click.option(
    "--load", type=int, metavar="AGENTS", help="Also run this many agents at once, in Mode W."
)
@click.option("--faults", is_flag=True, help="Also try an endless model and errors, in Mode W.")
@click.option(
    "--model", metavar="NAME", help="Use this model in Mode B.  [default: claude-haiku-4-5]"
)
@click.option(
    "--endpoint", metavar="URL", help="Send Mode B's requests to this server, in Anthropic's API."
)
@click.option(
    "--max-cost",
    type=float,
    metavar="USD",
    help="Spend at most this much in Mode B; inf means no limit.  [default: 1]",
)
@click.option(
    "--max-tokens",
    type=int,
    metavar="N",
    help="Limit each reply in Mode B to this many tokens.  [default: 64]",
)
@click.option("--profile", is_flag=True, help="Also show where the time goes, by package.")
@options.prices
@options.out_file
@options.seed
@options.as_json
def command(*, out: Path | None, as_json: bool, **flags: Any) -> int:
    """Measure agent frameworks on one workload, with every repetition proved.

    --only, --adapter, --mode and --sweep may be repeated.
    """
    from tare.frameworks.job import run_frameworks
    from tare.frameworks.plan import make_plan
    from tare.frameworks.report import print_summary
    from tare.results import new_run_folder, to_json

    plan = make_plan(**flags)
    out = out or new_run_folder("frameworks") / "frameworks.json"
    present = (lambda result: emit(to_json(result))) if as_json else print_summary
    return int(not run_frameworks(plan, out, progress, present).all_well)
