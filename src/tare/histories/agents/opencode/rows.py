"""opencode's sessions and messages, in its database and its exports, in versions 1 and 2."""

import msgspec

from tare.conversation import Usage
from tare.conversation.reported import Count, RequiredCount
from tare.histories.readers.base import NOTHING


class CacheCounts(msgspec.Struct, frozen=True, gc=False):
    read: RequiredCount
    write: RequiredCount


class Counts(msgspec.Struct, gc=False):
    input: RequiredCount
    """Excludes both caches."""
    output: RequiredCount
    cache: CacheCounts
    reasoning: Count = 0
    total: Count = None

    def usage(self) -> Usage:
        """Older releases left reasoning in some providers' output, which the total gives away."""
        fresh, write, read = self.input, self.cache.write, self.cache.read
        output = self.output
        if self.reasoning and self.total != fresh + write + read + output:
            output += self.reasoning
        return Usage(fresh, write, read, output)


class Times(msgspec.Struct, frozen=True, gc=False):
    """In milliseconds."""

    created: int | float | None = None
    streamed: int | float | None = None
    completed: int | float | None = None


class ToolState(msgspec.Struct, gc=False):
    input: msgspec.Raw = NOTHING
    output: object = None
    content: object = None
    error: object = None


class MessagePart(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    mime: str = ""
    tokens: Counts | None = None
    state: ToolState | None = None
    tool: str = ""
    call_id: str = msgspec.field(default="", name="callID")
    # Version 2's names for the last two.
    name: str = ""
    id: str = ""


class Model(msgspec.Struct, gc=False):
    id: str | None = None


class Message(msgspec.Struct, gc=False):
    role: str = ""
    time: Times = Times()
    tokens: Counts | None = None
    model_id: str | None = msgspec.field(default=None, name="modelID")
    summary: msgspec.Raw = NOTHING
    """`true` in version 1's reply that is a summary, and the text itself in version 2."""
    variant: object = None
    error: msgspec.Raw = NOTHING
    # Version 2 keeps a message's parts within it.
    type: str = ""
    model: Model | None = None
    status: object = None
    text: msgspec.Raw = NOTHING
    content: msgspec.Raw = NOTHING
    # Version 1's export puts the message beside its parts.
    info: "Message | None" = None
    parts: msgspec.Raw = NOTHING


class Location(msgspec.Struct, frozen=True, gc=False):
    directory: str = ""


class Session(msgspec.Struct, gc=False):
    id: str
    parent_id: str | None = msgspec.field(default=None, name="parentID")
    directory: str = ""
    version: str = ""
    location: Location = Location()

    @property
    def has_steps(self) -> bool:
        """Before 1.0, one message could hold many requests, and only its parts count each."""
        return self.version.startswith("0.")


class Export(msgspec.Struct, gc=False):
    info: Session
    messages: list[msgspec.Raw]


EXPORT = msgspec.json.Decoder(Export, strict=False)
MESSAGE = msgspec.json.Decoder(Message, strict=False)
PART = msgspec.json.Decoder(MessagePart, strict=False)
PARTS: msgspec.json.Decoder[list[MessagePart] | None] = msgspec.json.Decoder(
    list[MessagePart] | None, strict=False
)
