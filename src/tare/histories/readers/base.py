"""What the readers share: their interface, and keeping track of one context."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from tare.conversation import Conversation, Kind, Part, Request, Source, ToolUse, source
from tare.conversation.families import classify
from tare.histories.readers.fixed_prompt import FixedPrompt
from tare.histories.transcript import Detail, Transcript

RowT = TypeVar("RowT")
NOTHING = msgspec.Raw(b"null")
IMAGE_SIZE = 3000
"""An image stands for as much text as costs the same: roughly 750 to 2,000 tokens."""

_FIRST_MILLISECOND, _LAST_MILLISECOND = 3.2e10, 2.5e14
"""About 1971 and 9900: any time between can be shown in any zone."""
_UNKNOWN_CALL = source(Kind.OTHER_TOOL, "unknown tool"), None
_REPLY = source(Kind.REPLY)
_NAME = re.compile(r"[\w<][\w.:/@<>\[\]-]{0,127}")
_RTK_HINT = re.compile(r"rtk recall [0-9a-f]{6}|full output: \S*/rtk/tee/")


class Reader(ABC, Generic[RowT]):
    """Turns the rows of one agent's file into a transcript."""

    decoder: ClassVar[msgspec.json.Decoder[Any]]

    def __init__(self, detail: Detail) -> None:
        self.detail = detail

    @abstractmethod
    def read(self, row: RowT) -> None:
        """Take in one row. Raises `Unreadable`."""

    @abstractmethod
    def finish(self) -> Transcript: ...

    def so_far(self) -> Sequence[Conversation]:
        """Gives the conversations read until now. Each one's last request may yet change."""
        return ()


class Context:
    """Builds one conversation as its rows are read. Text is kept only at `Detail.TEXT`."""

    def __init__(self, conversation: Conversation, detail: Detail) -> None:
        self.conversation = conversation
        self.keeps_text = detail == Detail.TEXT
        self.pending: list[Part] = []
        self.compacted = False
        self.asked_at: object = None
        """The timestamp of the latest prompt or result, which is when the next request starts."""
        self.fixed = FixedPrompt()
        self._calls: dict[str, tuple[Source, ToolUse | None]] = {}

    def add(self, kind: Kind, text: str, images: int = 0) -> None:
        if size := size_of(text) + images * IMAGE_SIZE:
            self.pending.append(Part(source(kind), size, text if self.keeps_text else None))

    def call(self, kind: Kind, use: ToolUse, size: int) -> Part:
        """Notes a call, and gives it as a part of the reply."""
        family = ""
        if kind is Kind.SHELL:
            family, programs = classify(use.command)
            self.conversation.names.update(programs)
        self.conversation.names.add(use.name)
        origin = source(kind, safe_name(use.name, "unnamed tool"), family)
        self._calls[use.id] = origin, use if self.keeps_text else None
        return Part(_REPLY, size, "", use)

    def result(self, call_id: str, text: str, images: int, unwrap: Callable[[str], str]) -> Part:
        """Makes a call's result. `unwrap` takes the host's own words off a command's output."""
        origin, use = self._calls.get(call_id, _UNKNOWN_CALL)
        shell, size = origin.kind is Kind.SHELL, size_of(text) + images * IMAGE_SIZE
        if shell and "rtk" in text and _RTK_HINT.search(text):
            self.conversation.names.add("rtk")
        if not self.keeps_text:
            return Part(origin, size)
        return Part(origin, size, text, use, unwrap(text) if shell else None)

    def continues(self, call_id: str, earlier_id: str) -> None:
        """Notes that this call's result is more of an earlier call's output."""
        self._calls[call_id] = self._calls.get(earlier_id, _UNKNOWN_CALL)

    def wrote(self, request: Request, part: Part) -> None:
        request.reply_size += part.size
        request.prose_size += 0 if part.use else part.size
        if self.keeps_text and (part.text or part.use):
            request.reply += (part,)

    def compact(self) -> None:
        self.pending.clear()
        self.compacted = True

    def send(self, request: Request) -> None:
        """Adds a request to the conversation, with all that entered since the one before."""
        request.by_subagent = self.conversation.subagent
        request.compacted, self.compacted = self.compacted, False
        if self.asked_at:
            request.started, self.asked_at = parse_time(self.asked_at), None
        if self.pending:
            request.added = tuple(self.pending)
            self.pending.clear()
        self.fixed.stamp(request)
        self.conversation.requests.append(request)

    def withdraw(self) -> Request:
        """Takes the last request out of the context. What it added goes to the next."""
        request = self.conversation.requests.pop()
        self.fixed.take_back(request)
        if not self.compacted:
            self.pending[:0], self.compacted = request.added, request.compacted
        request.added, request.compacted = (), False
        return request


def reply_part(kind: Kind, text: str) -> Part:
    """Makes a part of a reply. Thinking is not sent back to the model, so it has no size."""
    return Part(source(kind), 0 if kind is Kind.THINKING else size_of(text), text)


def all_strings(value: object) -> list[str]:
    if isinstance(value, list | dict):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in all_strings(member)]
    return [value] if isinstance(value, str) else []


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@lru_cache(maxsize=1024)
def safe_name(text: str | None, otherwise: str) -> str:
    """Gives a tool's or a model's name, or `otherwise` if it looks like text of the user's."""
    return sys.intern(text) if text and _NAME.fullmatch(text) else otherwise


def from_milliseconds(stamp: object) -> datetime | None:
    if isinstance(stamp, int | float) and _FIRST_MILLISECOND < stamp < _LAST_MILLISECOND:
        return datetime.fromtimestamp(stamp / 1000, UTC)
    return None


def parse_time(stamp: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(stamp) if isinstance(stamp, str) else None
    except ValueError:
        return None
    if time is None or not 1970 < time.year < 9999:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
