"""The comparison result file."""

from typing import Literal

import msgspec

from tare.frameworks.dimensions import CONVERSATION, STANDARD, TURN, DimensionInfo, dimension_infos
from tare.frameworks.result import CpuUse, Row
from tare.frameworks.verdicts import ENOUGH_ROUNDS
from tare.frameworks.workload import Workload
from tare.results import ResultFile

Direction = Literal["slower", "faster", "same", "inconclusive"]
Stop = Literal["clear", "budget", "fault"]
TOKENS, REQUESTS, ALL_REQUESTS = "prompt-tokens", "requests", "all-requests"


class Change(msgspec.Struct, frozen=True):
    ratio: float
    """New over old. For memory and counts, `slower` means more."""
    low: float | None
    high: float | None
    verdict: Direction


class Pair(msgspec.Struct, frozen=True):
    old: Row
    new: Row
    dimensions: dict[str, Change]
    """Empty if either side was not measured."""
    counts: dict[str, Change] = {}
    """In Mode W, the prompt tokens and the requests of one conversation.

    `requests` are those to the model. `all-requests` is there if either side made any other.
    """


def counts_of(row: Row) -> dict[str, int]:
    if not (row.wire and row.model_requests.get(CONVERSATION)):
        return {}
    to_model = row.model_requests[CONVERSATION]
    return {
        TOKENS: row.wire.prompt_tokens,
        REQUESTS: to_model,
        # The others alone are mostly 0, from which no ratio can be taken.
        ALL_REQUESTS: to_model + (row.other_requests or 0),
    }


class ComparisonResult(ResultFile, frozen=True, kw_only=True, tag="compare"):
    old: str
    new: str
    workload: Workload
    """`trials` is the number of rounds that ran."""
    threshold: float
    pairs: list[Pair]
    paired: bool
    """False for two result files, which inform and never trip the gate."""
    dimensions: tuple[DimensionInfo, ...] = dimension_infos(STANDARD)
    tripped: bool = False
    stop: Stop | None = None
    partial: bool = False
    pinned: bool = False
    seconds: float = 0
    seed: int = 0
    cpu: CpuUse = CpuUse()
    strict: bool = False

    @property
    def too_few_rounds(self) -> bool:
        return self.stop != "clear" and self.workload.trials < ENOUGH_ROUNDS

    @property
    def is_settled(self) -> bool:
        """Whether there is a verdict on what an agent does most: a turn and a conversation."""
        changes = [pair.dimensions.get(x) for pair in self.pairs for x in (TURN, CONVERSATION)]
        return not self.too_few_rounds and all(x and x.verdict != "inconclusive" for x in changes)

    @property
    def passed(self) -> bool:
        """Whether the command exits 0."""
        return not self.tripped and self.stop != "fault" and (self.is_settled or not self.strict)
