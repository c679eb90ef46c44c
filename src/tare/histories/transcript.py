"""What reading one file gives, whichever program wrote it."""

from enum import IntEnum

import msgspec
from msgspec.structs import replace

from tare.conversation import Conversation

RECORDING = "recording"
"""Stands in the place of a host, for a file of `tare record`."""


WHOLE_FILE = 0
"""Stands in the place of a line's number, for a fault of a file or of a database's row."""


class Detail(IntEnum):
    """How much of a transcript is read. Each takes longer than the one before."""

    USAGE = 0
    SIZES = 1
    TEXT = 2


class Skipped(msgspec.Struct, frozen=True):
    """The lines that could not be read: how many, and the first."""

    lines: int
    file: str
    line: int
    cause: str

    @property
    def place(self) -> str:
        line = "" if self.line == WHOLE_FILE else f":{self.line}"
        return f"{self.file}{line}: {self.cause}"

    def __str__(self) -> str:
        if self.line == WHOLE_FILE:
            more = f" (and {self.lines - 1:,} more)" if self.lines > 1 else ""
            return f"skipped all or part of {self.place}{more}"
        if self.lines == 1:
            return f"skipped 1 line, at {self.place}"
        return f"skipped {self.lines:,} lines, the first at {self.place}"


class HostTotal(msgspec.Struct, frozen=True):
    """What the host itself counted for a session."""

    tokens: int
    cost_usd: float


class Transcript(msgspec.Struct):
    """The conversations in one file, and what could not be read or counted."""

    host: str | None
    """None for a file that is no transcript."""
    conversations: list[Conversation]
    skipped: Skipped | None = None
    path: str = ""
    host_totals: dict[str, HostTotal] = {}
    uncounted: int = 0
    """Replies whose every count is zero."""
    other_rows: int = 0
    """How many rows were of unknown types, and held no token counts."""
    miscounted: int = 0
    """Replies whose own total disagrees with its parts. The parts are what is counted."""

    def without_empty(self) -> "Transcript":
        return replace(
            self, conversations=[x for x in self.conversations if x.requests or x.asides]
        )

    def found_at(self, path: str) -> "Transcript":
        """Fills in the path, which is done last: a fork cannot send back one that is not UTF-8."""
        self.path = path
        self.skipped = self.skipped and replace(self.skipped, file=path)
        for ordinal, conversation in enumerate(self.conversations):
            conversation.path, conversation.ordinal = path, ordinal
        return self
