"""`tare frameworks`."""

from pathlib import Path
from typing import Any

import click

from tare.cli import options
from tare.terminal import emit, progress


@click.command(short_help="What does each agent framework cost?")
@click.option(
    "--only", multiple=True, metavar="NAME[@VERSION]", help="Run only this bundled framework."
)
@click.option("--all", "everything", is_flag=True, help="Run every bundled framework.")
@click.option(
    "--adapter",
    "adapters",
    multiple=True,
    type=options.PATH,
    metavar="DIR",
    help="Run your own adapter.",
)
@options.python
@click.option(
    "--mode",
    "modes",
    multiple=True,
    type=click.Choice(["A", "W", "B"], case_sensitive=False),
    metavar="A|W|B",
    help="Choose the model. A is a stub (the default), W the real client with scripted replies, "
    "and B a real model, which you pay for.",
)
@click.option(
    "--trials", default=7, show_default=True, help="Start each framework this many times."
)
@options.workload
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="K=1,50,200",
    help="Show how costs grow with K, N or T.",
)
@click.option("--stream", is_flag=True, help="Also time streamed replies, in Mode W.")
@click.option(
    "--load", type=int, metavar="AGENTS", help="Also run this many streaming agents, in Mode W."
)
@click.option("--faults", is_flag=True, help="Also try an endless model and errors, in Mode W.")
@click.option("--model", metavar="NAME", help="The model in Mode B.  [default: claude-haiku-4-5]")
@click.option("--endpoint", metavar="URL", help="A server for Mode B that speaks Anthropic's API.")
@click.option(
    "--max-cost",
    type=float,
    metavar="USD",
    help="The most that Mode B may spend; inf lifts the limit.  [default: 1]",
)
@click.option(
    "--max-tokens", type=int, metavar="N", help="The longest reply in Mode B.  [default: 64]"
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
