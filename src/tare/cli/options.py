"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

F = TypeVar("F", bound=Callable[..., object])

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed = click.option("--seed", default=0, show_default=True, help="Seeds the order of the work.")
python = click.option(
    "--python", metavar="PATH", help="An interpreter or virtual environment for your own adapters."
)
prices = click.option(
    "--prices", type=PATH, metavar="FILE", help="Your own prices, for models that have none."
)
out_file = click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="The result file; its report goes beside it.  [default: under .tare/]",
)


def _share(_context: object, _option: object, text: str) -> float:
    """`5%` and `5` are the same. A bare `0.05` could mean either, so it is refused."""
    try:
        per_cent = float(text.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is no percentage, such as 5%") from None
    if not 0 <= per_cent <= 10_000:
        raise click.BadParameter(f"{text!r} is not from 0% to 10000%")
    if 0 < per_cent < 1 and "%" not in text:
        raise click.BadParameter(f"write {100 * per_cent:g}% or {per_cent:g}%, not {text}")
    return per_cent / 100


threshold = click.option(
    "--threshold", default="5%", show_default=True, callback=_share, help="The change that matters."
)


def workload(command: F) -> F:
    for flag, default, meaning in (
        ("--warmup", 3, "Repetitions before the timing starts."),
        ("-T", 5, "Tool calls in a conversation."),
        ("-K", 50, "Tools on each agent."),
        ("-N", 10, "Agents at once."),
    ):
        option = click.option(
            flag, flag.strip("-"), default=default, show_default=True, help=meaning
        )
        command = option(command)
    return command
