"""The comparison result file."""

from typing import Literal

import msgspec

from tare.frameworks.dimensions import STANDARD, Legend, legends
from tare.frameworks.result import CpuUse, Row
from tare.frameworks.workload import Workload
from tare.results import ResultFile

Direction = Literal["slower", "faster", "same", "inconclusive"]


class Change(msgspec.Struct, frozen=True):
    ratio: float
    """New over old. For memory, `slower` means larger."""
    low: float | None
    high: float | None
    verdict: Direction


class Pair(msgspec.Struct, frozen=True):
    old: Row
    new: Row
    dimensions: dict[str, Change]
    """Empty if either side was not measured."""


class ComparisonResult(ResultFile, frozen=True, kw_only=True, tag="compare"):
    old: str
    new: str
    workload: Workload
    """`trials` is the number of rounds that ran."""
    threshold: float
    pairs: list[Pair]
    paired: bool
    """False for two result files, which inform and never trip the gate."""
    dimensions: tuple[Legend, ...] = legends(STANDARD)
    tripped: bool = False
    stop: Literal["clear", "budget", "fault"] | None = None
    partial: bool = False
    pinned: bool = False
    seconds: float = 0
    seed: int = 0
    cpu: CpuUse = CpuUse()

    @property
    def passed(self) -> bool:
        return not self.tripped and self.stop != "fault"
