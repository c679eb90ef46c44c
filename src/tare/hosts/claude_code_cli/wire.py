"""What the model reads, taken from the CLI's requests. Images have no count, and are left out."""

from typing import NamedTuple

from tare.gateway import Piece, Prompt


class Result(NamedTuple):
    text: str
    is_error: bool
    everything: str
    """The result with the reminders that the CLI sent along."""


def schemas(request: Prompt) -> dict[str, str]:
    return {tool.name: tool.text for tool in request.of("tool")}


def opening(request: Prompt) -> list[str]:
    """The first request, as lines of text."""
    return _text(request.pieces).split("\n")


def result(request: Prompt) -> Result:
    found = next((x for x in request.news if x.kind == "result"), Piece("result", ""))
    return Result(found.text, found.is_error, _text(request.news))


def _text(pieces: tuple[Piece, ...]) -> str:
    return "\n".join(x.text for x in pieces if x.text and x.kind != "media")
