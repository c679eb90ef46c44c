"""What savers did to real bills, in public trials. These change no figure of tare's."""

import csv
from collections.abc import Sequence
from pathlib import Path

import msgspec


class BilledTrial(msgspec.Struct, frozen=True, kw_only=True):
    """A public trial in which agents did the same tasks with and without a saver.

    A positive change is a higher bill.
    """

    saver: str
    version: str
    """Empty where the source gives none."""
    source: str
    trial: str
    tasks: int
    bill_change_pct: float
    low_pct: float
    high_pct: float
    runs_that_called_it: str = ""

    @property
    def name(self) -> str:
        return f"{self.saver} {self.version}".strip() + f" on {self.trial}"

    @property
    def outcome(self) -> str:
        interval = f"{_change(self.low_pct)} to {_change(self.high_pct)}"
        return f"{_change(self.bill_change_pct)} ({interval})"


def trials_of(*savers: str) -> tuple[BilledTrial, ...]:
    with Path(__file__).with_name("trials.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["saver"] in savers]
    return msgspec.convert(rows, tuple[BilledTrial, ...], strict=False)


def trials_in_words(trials: Sequence[BilledTrial]) -> str:
    """The least and the most that the bill changed, for a table's cell."""
    changes = sorted(trial.bill_change_pct for trial in trials)
    if not changes:
        return "none known"
    least, most = _change(changes[0]), _change(changes[-1])
    return least if least == most else f"{least} to {most}"


def _change(per_cent: float) -> str:
    return f"{abs(per_cent):.0f}% {'less' if per_cent < 0 else 'more'}"
