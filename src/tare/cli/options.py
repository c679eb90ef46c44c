"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

F = TypeVar("F", bound=Callable[..., object])

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed = click.option("--seed", default=0, show_default=True, help="Shuffle the work with this seed.")
python = click.option(
    "--python",
    metavar="PATH",
    help="Run your own adapters with this interpreter or virtual environment.",
)
prices = click.option(
    "--prices", type=PATH, metavar="FILE", help="Read more models' prices from this file."
)
out_file = click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="Write the result here, and its report beside it.  [default: under .tare/]",
)


def _share(_context: object, _option: object, text: str) -> float:
    """Read a percentage. `5%` and `5` are the same, and a bare `0.05` is refused as ambiguous."""
    try:
        per_cent = float(text.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a percentage, such as 5%") from None
    if not 0 <= per_cent <= 10_000:
        raise click.BadParameter(f"{text!r} is not from 0% to 10000%")
    if 0 < per_cent < 1 and "%" not in text:
        raise click.BadParameter(f"write {100 * per_cent:g}% or {per_cent:g}%, not {text}")
    return per_cent / 100


threshold = click.option(
    "--threshold",
    default="5%",
    show_default=True,
    callback=_share,
    metavar="PERCENT",
    help="Ignore a smaller change.",
)


def workload(command: F) -> F:
    """Add the options that set the size of the framework workload."""
    for flag, default, meaning in (
        ("--warmup", 3, "Repeat the work this often before timing it."),
        ("-T", 5, "Make this many tool calls in a conversation."),
        ("-K", 50, "Give each agent this many tools."),
        ("-N", 10, "Run this many agents at once."),
    ):
        option = click.option(
            flag, flag.strip("-"), default=default, show_default=True, help=meaning
        )
        command = option(command)
    return command
