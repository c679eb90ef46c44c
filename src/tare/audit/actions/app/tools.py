"""The tools that an app offers, and that the model never called."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from tare.audit.actions.app.pricing import AppRequest
from tare.gateway import Piece


def offered(requests: Sequence[AppRequest]) -> set[str]:
    """Names the app's own tools. A reply does not show calls of one that the provider runs."""
    return {x.name for request in requests for x in request.pieces if _is_own_tool(x)}


def never_called(requests: Sequence[AppRequest]) -> list[str]:
    called = {name for request in requests for name in request.called}
    called.update(x.name for request in requests for x in request.pieces if x.kind == "call")
    return sorted(offered(requests) - called)


def without(requests: Sequence[AppRequest], names: Collection[str]) -> list[AppRequest]:
    return [x._replace(pieces=_without(x.pieces, names)) for x in requests]


def _without(pieces: Sequence[Piece], names: Collection[str]) -> tuple[Piece, ...]:
    """Drops the named tools. A dropped tool's cache mark moves to the tool before it."""
    kept: list[Piece] = []
    for piece in pieces:
        if not (_is_own_tool(piece) and piece.name in names):
            kept.append(piece)
        elif piece.cache_seconds and kept:
            kept[-1] = replace(kept[-1], cache_seconds=piece.cache_seconds)
    return tuple(kept)


def _is_own_tool(piece: Piece) -> bool:
    return piece.kind == "tool" and bool(piece.name) and not (piece.opaque or piece.deferred)
