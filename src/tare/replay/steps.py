"""The requests of a run, kept small, each with the recorded exchange that answered it."""

from typing import NamedTuple

from msgspec.structs import replace

from tare.gateway import Api, ModelRequest, Piece, Prompt, RawReply, Reply
from tare.gateway.metering import Held


class Asked(NamedTuple):
    api: Api
    stream: bool
    prompt: Prompt
    """With what the provider held from earlier requests."""

    @property
    def form(self) -> tuple[Api, bool, frozenset[str]]:
        """A reply is of no use to a request of another form."""
        return self.api, self.stream, frozenset(self.prompt.output_fields)


class Original(NamedTuple):
    """An exchange of the recording."""

    position: int
    asked: Asked
    raw: RawReply
    reply: Reply | None
    """None for an error or a cut stream."""
    output: int
    """The reply's tokens. Only the provider's count has the thinking that it did not show."""


class Step(NamedTuple):
    asked: Asked
    original: Original | None
    """None if nothing in the recording matched."""


class Keeper:
    """Holds each piece once, however many requests send it again."""

    def __init__(self) -> None:
        self._pieces: dict[Piece, Piece] = {}
        self._held = Held()

    def asked(self, request: ModelRequest) -> Asked:
        prompt = self._held.whole(request)
        pieces = tuple(self._pieces.setdefault(x, x) for x in prompt.pieces)
        return Asked(request.api, request.stream, replace(prompt, pieces=pieces))

    def answered(self, request: ModelRequest, reply: Reply | None) -> None:
        if reply:
            self._held.keep(request, reply)


def content(piece: Piece) -> tuple[str, str, str]:
    """What a piece says, without the ids that some clients make up anew on each run."""
    return piece.kind, piece.name, piece.text
