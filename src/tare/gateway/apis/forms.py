"""A request and a reply, in one form for every API."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from tare.conversation import Request, Usage
from tare.conversation.reported import AnthropicCounts, split_iterations

Json = dict[str, Any]
PieceKind = Literal["tool", "system", "user", "assistant", "thinking", "call", "result", "media"]
BY_MODEL = ("assistant", "thinking", "call")
"""The kinds of piece that the model wrote."""
FIXED_KINDS: tuple[PieceKind, ...] = ("tool", "system")
"""The kinds of piece that open every request, ahead of its messages."""
REFERENCE = "item_reference"
"""The name of a piece whose text the provider holds, under its `call_id`."""


def compact(value: object) -> str:
    """JSON spelt one way, so that a client's spacing costs nothing."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # JavaScript clients cut texts inside an emoji
        return json.dumps(value, separators=(",", ":"))


class Field(NamedTuple):
    """A leaf of a request's JSON that tare cannot put a price on."""

    name: str
    """Its path, such as `reasoning.effort`."""
    value: str


class Piece(msgspec.Struct, frozen=True, gc=False):
    """One thing that the model reads, such as a message or a tool, without its API's wrapping."""

    kind: PieceKind
    text: str
    """For a tool its definition, for a call its arguments, and for media a digest."""
    name: str = ""
    call_id: str = ""
    is_error: bool = False
    cache_seconds: int = 0
    """For how long the client asks that the prompt be cached up to here."""
    deferred: bool = False
    """A tool that the model sees only once it has searched for it."""
    unweighed: tuple[Field, ...] = ()
    """The fields of its block, and of a message that it opens, that tare cannot price."""
    opaque: bool = False
    """Its text does not tell what it costs: a picture, or a tool that the provider runs."""


class Prompt(msgspec.Struct, frozen=True):
    """All that one request gives the model, in the same form for every API."""

    pieces: tuple[Piece, ...]
    """What the model reads, in the order of the cached prefix: tools, system prompt, messages."""
    model: str = ""
    forced_tool: str = ""
    max_output: int | None = None
    settings: dict[str, str] = {}
    """Those of thinking, effort, n and tool_choice that are set to more than their default."""
    output_fields: tuple[str, ...] = ()
    previous_id: str = ""
    """The reply whose context the provider puts before these messages."""
    stored: bool = False
    """Whether the provider holds this exchange, so that a later request may build on it."""
    conversation: str = ""
    """The id under which the provider holds the earlier turns, and adds this one."""
    tier: str = ""
    region: str = ""
    cache_key: str = ""
    """Requests with different ones share no cache."""
    implicit_mark: bool = True
    """False where a request asks OpenAI to cache only at its own breakpoints."""
    unweighed: tuple[Field, ...] = ()
    """The fields outside its pieces that tare cannot price."""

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
        """The pieces that have come since the model last wrote."""
        last = max((i for i, x in enumerate(self.pieces) if x.kind in BY_MODEL), default=-1)
        return self.pieces[last + 1 :]


@dataclass(frozen=True)
class Call:
    """A call of a tool, as the model wrote it."""

    name: str
    arguments: Json
    id: str = field(default="", compare=False)
    free_text: bool = False
    """Its one argument, `input`, is sent as it is: a custom tool of the Responses API."""


@dataclass(frozen=True)
class Pacing:
    """The timing with which a scripted reply is sent."""

    texts: tuple[str, ...] = ()
    """The reply's text, chunk by chunk. Its calls come with the last."""
    first_seconds: float = 0
    gap_seconds: float = 0


@dataclass(frozen=True)
class Reply:
    """A model's reply. Two are equal if they say the same. The gateway fills in what is
    left out.
    """

    text: str = ""
    calls: tuple[Call, ...] = ()
    """The calls of the client's tools. Those of tools that the provider runs are left out."""
    thinking: str = field(default="", compare=False)
    id: str = field(default="", compare=False)
    model: str = field(default="", compare=False)
    usage: Usage | None = field(default=None, compare=False)
    stop: str = field(default="", compare=False)
    """In Anthropic's words: `end_turn`, `tool_use`, `max_tokens`, `refusal`..."""
    tier: str = field(default="", compare=False)
    region: str = field(default="", compare=False)
    items: dict[str, Piece] = field(default_factory=dict, compare=False, repr=False)
    """Its pieces, by the ids with which a later request may stand in for them."""
    pacing: Pacing | None = field(default=None, compare=False)
    iterations: list[AnthropicCounts] = field(default_factory=list, compare=False, repr=False)
    """The counts of each of its steps. `usage` leaves some steps out, and `paid` has them all."""
    billed: bool = field(default=True, compare=False)
    miscounted: bool = field(default=False, compare=False)
    """The provider's own total disagrees with its parts, which are what `usage` holds."""

    def as_request(self, model: str) -> Request:
        usage = self.usage or Usage()
        return Request(model, usage, tier=self.tier, region=self.region, billed=self.billed)

    def paid(self, model: str) -> list[Request]:
        """All that the provider bills for it, if `model` answered. Empty without counts."""
        passes, asides = split_iterations(self.as_request(model), self.iterations)
        return [x for x in (*passes, *asides) if x.billed and x.usage.total]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """The reply as the pieces that a later request would hold."""
        said = Piece("thinking", self.thinking), Piece("assistant", self.text)
        calls = (Piece("call", compact(x.arguments), x.name, x.id) for x in self.calls)
        return *(piece for piece in said if piece.text), *calls


@dataclass(frozen=True)
class RawReply:
    """A reply as it is on the wire."""

    status: int
    content_type: str
    body: bytes = field(repr=False)
    cut: bool = False
    """The connection closed before the body's end."""
    headers: dict[str, str] = field(default_factory=dict)
