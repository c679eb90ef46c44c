"""What the APIs share: lists of content blocks, tools' definitions, and counts of tokens.

Reading a request is lenient, since an adapter or a compatible server may mix their shapes.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from tare.conversation import Usage
from tare.gateway.apis.forms import Json, Piece, PieceKind

_ROLES: dict[str, PieceKind] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
}
_MEDIA = ("image", "document", "file", "audio")
_Counts = tuple[Annotated[int, msgspec.Meta(ge=0, lt=2**53)] | None, ...]


def listed(value: object) -> list[Json]:
    """As a list of blocks, in which a bare string is a text."""
    values = value if isinstance(value, list) else [value] if value else []
    return [x if isinstance(x, dict) else {"text": x, "content": x} for x in values]


def at(value: Any, *keys: str) -> Any:
    """None where the way ends early."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else compact(value)


def compact(value: object) -> str:
    """JSON spelt one way, so that a client's spacing costs nothing."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # JavaScript clients cut texts inside an emoji
        return json.dumps(value, separators=(",", ":"))


def arguments(value: object) -> Json:
    """Free text, and JSON that was cut short, stand under `input`."""
    with suppress(ValueError):
        value = json.loads(value or "{}") if isinstance(value, str) else value or {}
    return value if isinstance(value, dict) else {"input": value}


def tool(spec: Json) -> Piece:
    schema = spec.get("input_schema") or spec.get("parameters")
    parts = {"name": spec.get("name"), "description": spec.get("description")}
    given = {key: x for key, x in (parts | {"input_schema": schema}).items() if x is not None}
    return Piece("tool", compact(given or spec), string(spec.get("name") or spec.get("type")))


def output_format(schema: object) -> list[Piece]:
    """The model reads the schema of its output as it reads a tool's."""
    return [tool({"input_schema": schema})] if schema else []


def call(name: object, given: object, call_id: object) -> Piece:
    return Piece("call", compact(arguments(given)), string(name), string(call_id))


def result(content: object, call_id: object, is_error: object = False) -> Iterator[Piece]:
    inner = list(blocks("user", content))
    text = "\n".join(piece.text for piece in inner if piece.kind != "media")
    yield Piece("result", text, "", string(call_id), bool(is_error))
    yield from (piece for piece in inner if piece.kind == "media")


def blocks(role: object, content: object) -> Iterator[Piece]:
    kind = _ROLES.get(string(role), "user")
    for block in listed(content):
        match string(block.get("type")):
            case "tool_use":
                yield call(block.get("name"), block.get("input"), block.get("id"))
            case "tool_result":
                yield from result(*map(block.get, ("content", "tool_use_id", "is_error")))
            case "thinking" | "redacted_thinking":
                yield Piece("thinking", string(block.get("thinking")))
            case name if any(word in name for word in _MEDIA):
                yield media(block)
            case _:
                yield Piece(kind, string(block.get("text", block.get("tool_name", block))))


def message(said: Json) -> list[Piece]:
    """A reply with nothing in it is still a turn."""
    pieces = list(blocks(said.get("role"), said.get("content")))
    silent = said.get("role") == "assistant" and not (pieces or said.get("tool_calls"))
    return [Piece("assistant", "")] if silent else pieces


def media(block: Json) -> Piece:
    return Piece("media", hashlib.sha256(compact(block).encode()).hexdigest()[:16])


def usage(*counts: object, includes_caches: bool = False) -> Usage | None:
    """In the order of `Usage`. None where a server counts nothing: no request has no input."""
    given = msgspec.convert(counts, _Counts)
    fresh, written, read, *rest = (count or 0 for count in given)
    found = Usage(max(0, fresh - includes_caches * (written + read)), written, read, *rest)
    return found if found.context and given[3] is not None else None
