"""What the APIs share: lists of content blocks, tools' definitions, and counts of tokens.

Reading a request is lenient, since an adapter or a compatible server may mix their shapes.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from tare.conversation import Usage
from tare.conversation.cache import HOUR, MINUTE
from tare.gateway.apis.forms import Json, Piece, PieceKind, compact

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


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def arguments(value: object) -> Json:
    """Free text, and JSON that was cut short, stand under `input`."""
    with suppress(ValueError, RecursionError):
        value = json.loads(value or "{}") if isinstance(value, str) else value or {}
    return value if isinstance(value, dict) else {"input": value}


def tool(spec: Json) -> Piece:
    schema = spec.get("input_schema") or spec.get("parameters") or spec.get("format")
    parts = {"name": spec.get("name"), "description": spec.get("description")}
    given = {key: x for key, x in (parts | {"input_schema": schema}).items() if x is not None}
    name, deferred = string(spec.get("name") or spec.get("type")), bool(spec.get("defer_loading"))
    return Piece("tool", compact(given or spec), name, "", False, cache_seconds(spec), deferred)


def tools(specs: object) -> tuple[Piece, ...]:
    """Remembered, since an agent sends the same ones with every request."""
    return _tools(compact(specs))


@lru_cache(maxsize=32)
def _tools(specs: str) -> tuple[Piece, ...]:
    return tuple(tool(spec | function(spec)) for spec in listed(json.loads(specs)))


def function(wrapped: Json) -> Json:
    """Chat Completions wraps a tool or a call once more."""
    return listed(wrapped.get("function") or [wrapped])[0]


def cache_seconds(block: Json) -> int:
    mark = block.get("cache_control")
    return 0 if not mark else HOUR if at(mark, "ttl") == "1h" else 5 * MINUTE


def marked(pieces: Iterable[Piece], block: Json) -> list[Piece]:
    """With the block's mark, if it has one, on the last."""
    pieces = list(pieces)
    if pieces and (seconds := cache_seconds(block)):
        pieces[-1] = replace(pieces[-1], cache_seconds=seconds)
    return pieces


def output_format(schema: object) -> list[Piece]:
    """The model reads the schema of its output as it reads a tool's."""
    return [tool({"input_schema": schema})] if schema else []


def fields(schema: object) -> tuple[str, ...]:
    properties = at(schema, "properties")
    return tuple(properties) if isinstance(properties, dict) else ()


def settings(**given: object) -> dict[str, str]:
    defaults: tuple[object, ...] = (None, {}, "auto", {"type": "auto"}, 1)
    ordered = {
        name: json.dumps(x, sort_keys=True) for name, x in given.items() if x not in defaults
    }
    return {name: text.strip('"') for name, text in ordered.items()}


def limit(value: object) -> int | None:
    return value if isinstance(value, int) else None


def call(name: object, given: object, call_id: object) -> Piece:
    return Piece("call", compact(arguments(given)), string(name), string(call_id))


def result(content: object, call_id: object, is_error: object = False) -> Iterator[Piece]:
    inner = list(blocks("user", content))
    text = "\n".join(piece.text for piece in inner if piece.kind != "media")
    seconds = max((piece.cache_seconds for piece in inner), default=0)
    yield Piece("result", text, "", string(call_id), bool(is_error), seconds)
    yield from (piece for piece in inner if piece.kind == "media")


def blocks(role: object, content: object) -> Iterator[Piece]:
    kind = _ROLES.get(string(role), "user")
    for block in listed(content):
        yield from marked(_block(kind, block), block)


def _block(kind: PieceKind, block: Json) -> Iterable[Piece]:
    match string(block.get("type")):
        case "tool_use":
            return [call(block.get("name"), block.get("input"), block.get("id"))]
        case "tool_result":
            return result(*map(block.get, ("content", "tool_use_id", "is_error")))
        case "thinking" | "redacted_thinking":
            return [Piece("thinking", string(block.get("thinking")))]
        case name if any(word in name for word in _MEDIA):
            return [media(block)]
    if "text" in block:
        return [Piece(kind, string(block["text"]))]
    loaded = at(block, "content", "tool_references") or block.get("tool") or block
    names = [x.get("tool_name", x.get("name")) for x in listed(loaded) if _is_reference(x)]
    return [Piece(kind, "\n".join(map(string, names)) or compact(without(block, "cache_control")))]


def _is_reference(block: Json) -> bool:
    return block.get("type") == "tool_reference"


def message(said: Json) -> list[Piece]:
    """A reply with nothing in it is still a turn."""
    pieces = list(blocks(said.get("role"), said.get("content")))
    silent = said.get("role") == "assistant" and not (pieces or said.get("tool_calls"))
    return [Piece("assistant", "")] if silent else pieces


def media(block: Json) -> Piece:
    digest = hashlib.sha256(compact(without(block, "cache_control")).encode())
    return Piece("media", digest.hexdigest()[:16])


def apart(events: Iterable[Json]) -> Iterator[Json | None]:
    """With None between them, which ends a write."""
    for index, event in enumerate(events):
        yield from (None, event) if index else (event,)


def tier(name: object) -> str:
    """Only a service with a price of its own."""
    return {"fast": "fast", "priority": "fast", "flex": "flex"}.get(string(name), "")


def usage(*counts: object, includes_caches: bool = False) -> Usage | None:
    """In the order of `Usage`. None where a server counts nothing: no request has no input."""
    given = msgspec.convert(counts, _Counts)
    fresh, written, read, *rest = (count or 0 for count in given)
    found = Usage(max(0, fresh - includes_caches * (written + read)), written, read, *rest)
    return found if found.context and given[3] is not None else None
