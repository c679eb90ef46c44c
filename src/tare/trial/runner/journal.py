"""What a trial has done and paid so far, on disk, so that the same command goes on from there."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from tare.errors import InputError
from tare.gateway.relay import Budget
from tare.inputs import read_text
from tare.prices import Prices
from tare.results import MAX_RESULT_BYTES, to_json, write_file
from tare.trial.judge import Run

T = TypeVar("T")


class State(msgspec.Struct):
    """How far a trial has come."""

    runs: list[Run] = []
    """The runs of the pairs that are over, in order."""
    waiting: list[Run] = []
    """The first run of a pair whose second has not finished."""
    flaws: dict[str, str] = {}
    """For each task that was checked, what is wrong with it, or nothing."""
    dropped: dict[str, str] = {}
    """Sound tasks on which an arm could not be started, with the cause."""
    capped_at_usd: float | None = None
    """The cap that last stopped the trial."""
    cap_was_raised: bool = False


class Spending(msgspec.Struct):
    counted_usd: float = 0.0
    uncounted_usd: float = 0.0
    """The most that requests can have cost whose counts never came."""


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = _read(folder / "state.json", State)
        self.spending = _read(folder / "spending.json", Spending)

    def save(self) -> None:
        write_file(self.folder / "state.json", to_json(self.state), keep_previous=False)

    def budget(self, model: str, limit_usd: float, prices: Prices) -> Budget:
        """A budget that begins with all that may have been spent, and saves each change at once."""
        budget, lost_usd = Budget(model, limit_usd, prices), self.spending.uncounted_usd
        budget.counted_usd = self.spending.counted_usd + lost_usd

        def save(committed_usd: float) -> None:  # before a request is sent, in case of `kill -9`
            counted_usd = budget.counted_usd - lost_usd
            self.spending = Spending(counted_usd, round(committed_usd - counted_usd, 12))
            write_file(self.folder / "spending.json", to_json(self.spending), keep_previous=False)

        budget.on_change = save
        return budget


def _read(file: Path, record: type[T]) -> T:
    if not file.exists():
        return record()
    try:
        return msgspec.json.decode(read_text(file, MAX_RESULT_BYTES), type=record)
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: {error}; remove {file.parent} to begin again") from error


@contextmanager
def open_journal(identity: object) -> Iterator[Journal]:
    """Open and lock a trial's journal. `identity` is all that defines the trial, but
    for its cap.
    """
    name = hashlib.sha256(to_json(identity).encode()).hexdigest()[:12]
    folder = Path(".tare", f"trial-{name}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder.parent / ".gitignore").write_text("*\n")
        lock = FileLock(folder / "lock", blocking=False).acquire()
    except Timeout as error:
        raise InputError(f"this trial is already running, in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot keep the trial's runs in {folder}: {error.strerror}") from error
    with lock:
        yield Journal(folder)
