"""A request and a reply, in one form for every API."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from tare.conversation import Usage

Json = dict[str, Any]
PieceKind = Literal["tool", "system", "user", "assistant", "thinking", "call", "result", "media"]
BY_MODEL = ("assistant", "thinking", "call")


class Piece(msgspec.Struct, frozen=True, gc=False):
    """Something that the model reads, without its API's wrapping."""

    kind: PieceKind
    text: str
    """For a tool its definition, for a call its arguments, and for media a digest."""
    name: str = ""
    call_id: str = ""
    is_error: bool = False


class Prompt(msgspec.Struct, frozen=True):
    model: str
    pieces: tuple[Piece, ...]
    """In the order of the cached prefix: tools, system prompt, messages."""
    forced_tool: str = ""

    def of(self, *kinds: PieceKind) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind in kinds]

    @property
    def tools(self) -> list[str]:
        return [piece.name for piece in self.of("tool") if piece.name]

    @property
    def turn(self) -> int:
        """How many of the model's replies it holds."""
        said = [piece.kind in BY_MODEL for piece in self.pieces]
        return sum(now and not before for before, now in zip([False, *said], said, strict=False))

    @property
    def news(self) -> tuple[Piece, ...]:
        """What has come since the model last wrote."""
        last = max((i for i, x in enumerate(self.pieces) if x.kind in BY_MODEL), default=-1)
        return self.pieces[last + 1 :]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json
    id: str = field(default="", compare=False)


@dataclass(frozen=True)
class Reply:
    """Two that say the same are equal. What a script leaves out, the gateway fills in."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    """Of the client's tools, and not of those that the provider runs."""
    id: str = field(default="", compare=False)
    model: str = field(default="", compare=False)
    usage: Usage | None = field(default=None, compare=False)
    stop: str = field(default="", compare=False)
    """In Anthropic's words: `end_turn`, `tool_use`, `max_tokens`, `refusal`..."""


@dataclass(frozen=True)
class RawReply:
    """A reply as it is on the wire."""

    status: int
    content_type: str
    body: bytes = field(repr=False)
    cut: bool = False
    """The connection closed before the body's end."""
    headers: dict[str, str] = field(default_factory=dict)
