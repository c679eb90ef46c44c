"""The record that transcripts, recordings and runs of scenarios are all turned into.

A request holds only what changed since the one before, and text is optional, so memory stays flat.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

import msgspec

BYTES_A_TOKEN = 4
"""The usual size of a token, for where no count is known. The agents convert a cap by it too."""


class Kind(StrEnum):
    """The kinds of text that a context holds."""

    FIXED = "fixed prompt"
    PROMPT = "prompts"
    REPLY = "replies"
    THINKING = "thinking"
    REMINDER = "reminders"
    SUMMARY = "summaries"
    MCP_LISTING = "MCP listings"
    SHELL = "shell"
    CODE = "reads and searches"
    WEB = "web"
    MCP = "MCP"
    OTHER_TOOL = "other tools"
    OUTPUT = "output"
    UNKNOWN = "unattributed"


class Source(NamedTuple):
    """Where a part came from. It holds names only, so it may be reported."""

    kind: Kind
    tool: str = ""
    family: str = ""


source = cache(Source)
"""Makes a `Source`, of which all equal ones are one object, to save memory."""


class ToolUse(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A call that the model made. It holds the user's text, so it is never reported."""

    id: str
    name: str
    arguments: dict[str, Any] = {}
    command: str = ""
    """What a shell was asked to run."""


class Part(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A text that entered the context. The fields after `size` come only with the text."""

    source: Source
    size: int
    """In bytes of UTF-8."""
    text: str | None = None
    use: ToolUse | None = None
    """In a reply, the call that this part is. In a tool's result, the call that it answers."""
    output: str | None = None
    """A command's own output: the part of `text` that is not the host's wrapping."""


class ItemKind(StrEnum):
    """The kinds of item that a fixed prompt holds."""

    PROMPT = "system prompt"
    TOOLS = "tools"
    SERVER = "MCP server"
    SKILL = "skill"
    AGENT = "agent"
    INSTRUCTIONS = "instruction file"
    OTHER = "other"


class FixedItem(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """One item of the fixed prompt, such as a skill's description."""

    kind: ItemKind
    name: str
    tokens: int
    """An estimate, which the provider's count of the whole can correct."""
    built_in: bool = False
    label: str = ""
    """A server's name in the host's settings, which can differ from that in its tools' names."""


class BreakCause(StrEnum):
    """What may keep a request from reading the cache that the one before left."""

    MODEL = "another model"
    TIER = "another speed"
    EFFORT = "another thinking effort"
    TOOLS = "other tools"
    PROMPT = "an edited system prompt"
    MESSAGES = "edited earlier messages"
    VERSION = "another version of the host"
    CUT = "a rewind, or old text dropped"


class Unrecorded(StrEnum):
    """What a host left out of its record of a request."""

    INPUT = "input"
    CACHE_WRITES = "cache writes"
    """They are counted as plain input."""
    CONTEXT = "context"
    """Its tokens are an even share of a total that several requests made up."""


class Usage(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """The tokens that a provider billed for a request, by their price."""

    input: int = 0
    """Excludes both caches."""
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    """Includes thinking."""
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""

    @property
    def context(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.input + self.cache_write + self.cache_read + self.output

    @staticmethod
    def sum(usages: Iterable["Usage"]) -> "Usage":
        return Usage(*map(sum, zip(*map(msgspec.structs.astuple, usages), strict=True)))


class Request(msgspec.Struct, gc=False, array_like=True):
    """One call to the model."""

    model: str
    usage: Usage
    time: datetime | None = None
    message_id: str | None = None
    request_id: str | None = None
    tier: str = ""
    """A service with a price of its own, such as `fast` or `flex`."""
    region: str = ""
    """Where the provider was told to run it, such as `us`."""
    added: tuple[Part, ...] = ()
    """What entered the context since the request before, apart from that request's reply."""
    reply_size: int = 0
    prose_size: int = 0
    """The bytes of the reply that are words, and not tool calls."""
    reply: tuple[Part, ...] = ()
    """The reply's words, thinking and calls. It is filled only when text is read."""
    unwritten: int = 0
    """The output tokens that its text shows beyond its count, if that was noted too early."""
    compacted: bool = False
    """Whether a summary replaced the context just before."""
    fixed: tuple[FixedItem, ...] | None = None
    """The fixed prompt's items in order, if they are recorded and have just changed."""
    uses: tuple[tuple[ItemKind, str], ...] = ()
    """The skills, agents and MCP servers that it called."""
    change: BreakCause | None = None
    """What the transcript shows to have changed since the request before."""
    miss_reason: BreakCause | None = None
    """What the provider itself said had changed."""
    invoked: str = ""
    """The slash command or skill that began since the request before."""
    by_subagent: bool = False
    billed: bool = True
    """False for a copy of another request, and for one outside the period."""
    started: datetime | None = None
    """When it was sent. `time` is when its reply was noted."""
    unrecorded: Unrecorded | None = None


class Conversation(msgspec.Struct, gc=False):
    """The requests that share one context. A subagent has its own."""

    host: str
    requests: list[Request] = []
    asides: list[Request] = []
    """Requests that were paid for but are no step of this context, such as a compaction's."""
    subagent: bool = False
    id: str | None = None
    forked_from: str | None = None
    keeps_parents_model: bool = False
    """True of a subagent that began as a copy of its parent: no setting gives it another model."""
    parent_row: str | None = None
    """The id of the row that it continues from, if another file holds that row."""
    last_rows: list[str] = []
    """The ids of its rows from the last reply on. Another file may continue from one of them."""
    resumed: list[Request] = []
    """The requests of the conversation that it continues, whose cache it could read."""
    path: str = ""
    ordinal: int = 0
    """Its place among the conversations of that file."""
    folder: str = ""
    defers_schemas: bool = False
    """Whether the host listed MCP tools by name alone."""
    names: set[str] = set()
    """The programs, tools and hooks that ran. They show savers in use, and are never reported."""


def requests_of(conversations: Iterable[Conversation]) -> Iterator[Request]:
    for conversation in conversations:
        yield from conversation.requests
        yield from conversation.asides
