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
