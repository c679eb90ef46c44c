"""What the APIs share: lists of content blocks, and tools' definitions.

Reading a request is lenient, since an adapter or a compatible server may mix their shapes.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from tare.conversation.cache import HOUR, MINUTE
from tare.conversation.reported import tier_of
from tare.gateway.apis import unweighed
from tare.gateway.apis.forms import BY_MODEL, Field, Json, Piece, PieceKind, Prompt, compact

_ROLES: dict[str, PieceKind] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "user": "user",
}
_TEXTS = ("", "text", "input_text", "output_text")
CONTROL_SECONDS = {"5m": 5 * MINUTE, "1h": HOUR}
"""The lifetimes that Anthropic's `cache_control` can ask for."""
BREAKPOINT_SECONDS = {"30m": 30 * MINUTE, "12h": 12 * HOUR}
"""Those of OpenAI's `prompt_cache_breakpoint`."""
_MARKS = {
    "cache_control": ("type", "ephemeral", CONTROL_SECONDS),
    "prompt_cache_breakpoint": ("mode", "explicit", BREAKPOINT_SECONDS),
}
"""For each kind of cache mark: the field that it must have, that field's value, its lifetimes."""
CACHE_OPTIONS = "prompt_cache_key", "prompt_cache_options", "cache_control"
"""What `with_cache_options` takes."""
_MEDIA = ("image", "document", "file", "audio")
_CACHED_TOOLS = 4096
"""Agents send their tools with every request, and under load each has one of its own.
Reading them all anew makes the gateway late at 200 agents (benchmarks/speed/streaming.py)."""


def as_blocks(value: object) -> list[Json]:
    """Read a value as a list of blocks, in which a bare string is a text block."""
    return [x if isinstance(x, dict) else {"text": x} for x in _as_list(value)]


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def messages(value: object) -> list[Json]:
    """Read a value as a list of messages, in which a bare string is the user's."""
    return [x if isinstance(x, dict) else {"role": "user", "content": x} for x in _as_list(value)]


def at(value: Any, *keys: str) -> Any:
    """The value under these nested keys, or None if any of them is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: object) -> str:
    """A field as text: empty if it is missing, and its JSON if it is no string."""
    if value is None:
        return ""
    return value if isinstance(value, str) else compact(value)


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def arguments(value: object) -> Json:
    """A call's arguments. Free text, and JSON that was cut short, are put under `input`."""
    with suppress(ValueError, RecursionError):
        value = json.loads(value or "{}") if isinstance(value, str) else value or {}
    return value if isinstance(value, dict) else {"input": value}


def tool(spec: Json) -> Piece:
    """Read a tool's definition. A provider's own tool has none in the request, so it is opaque."""
    return _tool_from_json(compact(spec))


@lru_cache(maxsize=_CACHED_TOOLS)
def _tool_from_json(text: str) -> Piece:
    spec = json.loads(text)
    schema = next((x for x in ("input_schema", "parameters", "format") if spec.get(x)), "")
    parts = {key: spec.get(key) for key in ("name", "description")}
    parts |= {"input_schema": spec.get(schema), "input_examples": spec.get("input_examples")}
    given = {key: x for key, x in parts.items() if x is not None}
    name, deferred = string(spec.get("name") or spec.get("type")), bool(spec.get("defer_loading"))
    piece = Piece("tool", compact(given or spec), name, deferred=deferred)
    if spec.get("type") in (None, "function", "custom"):
        taken = "type", "name", "description", "input_examples", "defer_loading", schema, *_MARKS
        piece = replace(piece, unweighed=unweighed.of_block("tools", spec, *taken))
    else:
        piece = opaque(piece, "tools", spec)
    return with_cache_mark([piece], spec, "tools")[0]


def tools(specs: object) -> list[Piece]:
    return [tool(unwrapped(spec)) for spec in as_blocks(specs)]


def unwrapped(wrapped: Json) -> Json:
    """Remove the extra object that Chat Completions wraps around a tool or a call."""
    for name in "function", "custom":
        if isinstance(inner := wrapped.get(name), dict):
            return without(wrapped, name) | inner
    return wrapped


def with_cache_mark(pieces: Iterable[Piece], block: Json, where: str = "") -> list[Piece]:
    """The pieces, with the block's cache mark on the last of them, if the block has one."""
    pieces = list(pieces)
    marks = {name: block[name] for name in _MARKS if block.get(name) is not None}
    if not (marks and pieces):
        return pieces
    name, mark = next(iter(marks.items()))  # a second mark, for another provider, is not weighed
    key, usual, lifetimes = _MARKS[name]
    ttl = string(at(mark, "ttl"))
    taken = []
    if at(mark, key) == usual:
        taken.append(f"{name}.{key}")
    if ttl in lifetimes:
        taken.append(f"{name}.ttl")
    if isinstance(mark, dict) and mark.get(key) is None:
        marks[name] = {**mark, key: "missing"}
    pieces[-1] = replace(
        pieces[-1],
        cache_seconds=lifetimes.get(ttl, min(lifetimes.values())),
        unweighed=pieces[-1].unweighed + unweighed.of_block(where, marks, *taken),
    )
    return pieces


def with_unweighed(
    pieces: Iterable[Piece], rest: tuple[Field, ...], kind: PieceKind
) -> list[Piece]:
    """The pieces, with the unweighed fields `rest` on the first, which is added if need be."""
    pieces = list(pieces)
    if rest:
        first = pieces[0] if pieces else Piece(kind, "")
        pieces[:1] = [replace(first, unweighed=first.unweighed + rest)]
    return pieces


def opaque(piece: Piece, where: str, block: Json) -> Piece:
    """Mark a piece as one that tare cannot price, and keep its whole block as unweighed fields."""
    kind = string(block.get("type"))
    path = f"{where}.{kind}" if kind else where
    inside = unweighed.of_block(where if kind in block else path, block, "type", *_MARKS)
    return replace(piece, unweighed=(Field(path, unweighed.PRESENT), *inside), opaque=True)


def output_format(schema: object) -> list[Piece]:
    """The schema of a structured output as a piece. The model reads it as it reads a tool's."""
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


def limit(holder: Json, *names: str) -> int | None:
    """The lowest output limit under these names."""
    return min((holder[name] for name in limits_in(holder, *names)), default=None)


def limits_in(holder: Json, *names: str) -> list[str]:
    return [name for name in names if isinstance(holder.get(name), int)]


def with_cache_options(prompt: Prompt, body: Json) -> Prompt:
    """Add to a prompt what an OpenAI request says about the cache outside its blocks."""
    options = body.get("prompt_cache_options")
    known = {"mode": ("implicit", "explicit"), "ttl": tuple(BREAKPOINT_SECONDS)}
    taken = [f"prompt_cache_options.{x}" for x in known if at(options, x) in known[x]]
    implicit = at(options, "mode") != "explicit"
    pieces = with_cache_mark(prompt.pieces, {"cache_control": body.get("cache_control")})
    if at(options, "ttl") == "12h":  # the breakpoints inherit it, and so does the implicit one
        short, long = BREAKPOINT_SECONDS.values()
        pieces = [replace(x, cache_seconds=long) if x.cache_seconds == short else x for x in pieces]
        if implicit and pieces:
            pieces[-1] = replace(pieces[-1], cache_seconds=long)
    rest = unweighed.of_request({"prompt_cache_options": options}, *taken)
    return replace(
        prompt,
        pieces=tuple(pieces),
        cache_key=string(body.get("prompt_cache_key")),
        implicit_mark=implicit,
        unweighed=prompt.unweighed + rest,
    )


def call(name: object, given: object, call_id: object) -> Piece:
    return Piece("call", compact(arguments(given)), string(name), string(call_id))


def result(
    content: object, call_id: object, is_error: object = False, where: str = "messages.content"
) -> list[Piece]:
    inner = list(blocks("user", content, where))
    said = [piece for piece in inner if piece.kind != "media"]
    marks = [piece.cache_seconds for piece in said if piece.cache_seconds]
    rest = [field for piece in said for field in piece.unweighed]
    if len(marks) > 1:  # one piece can hold only one
        rest.append(Field(f"{where}.cache_control", f"{len(marks)} marks"))
    joined = Piece(
        "result",
        "\n".join(piece.text for piece in said),
        call_id=string(call_id),
        is_error=bool(is_error),
        cache_seconds=max(marks, default=0),
        unweighed=tuple(rest),
        opaque=any(piece.opaque for piece in said),
    )
    return [joined, *(piece for piece in inner if piece.kind == "media")]


def blocks(role: object, content: object, where: str = "messages.content") -> Iterator[Piece]:
    kind = _ROLES.get(string(role), "user")
    for block in as_blocks(content):
        pieces, taken = _block(kind, block, where)
        if taken:
            pieces = with_unweighed(
                pieces, unweighed.of_block(where, block, "type", *taken, *_MARKS), kind
            )
        else:
            pieces = [opaque(piece, where, block) for piece in pieces]
        yield from with_cache_mark(pieces, block, where)


def _block(kind: PieceKind, block: Json, where: str) -> tuple[list[Piece], tuple[str, ...]]:
    """A block's pieces, and the fields that they account for: none, if tare does not know it."""
    match string(block.get("type")):
        case name if name in _TEXTS and "text" in block:
            return [Piece(kind, string(block["text"]))], ("text",)
        case "tool_use":
            return [call(block.get("name"), block.get("input"), block.get("id"))], ("name", "input")
        case "tool_result":
            said, call_id, is_error = map(block.get, ("content", "tool_use_id", "is_error"))
            return result(said, call_id, is_error, where), ("content",)
        case "thinking" | "redacted_thinking":
            return [Piece("thinking", string(block.get("thinking")))], ("thinking",)
        case "document" | "search_result" | "file" | "input_file" if found := _document(block):
            texts, field = found
            heading = [block[name] for name in ("title", "context") if block.get(name)]
            pieces = [*blocks(kind, heading, where), *blocks(kind, texts, where)]
            source = ["source"] if block["type"] == "search_result" else []  # its address
            pieces += blocks(kind, [block.get(name) for name in source], where)
            return pieces, ("title", "context", *source, *field)
        case name if any(word in name for word in _MEDIA):
            return [media(block)], ()
    if "text" in block:
        return [Piece(kind, string(block["text"]))], ()
    loaded = at(block, "content", "tool_references") or block.get("tool") or block
    names = [x.get("tool_name", x.get("name")) for x in as_blocks(loaded) if _is_reference(x)]
    return [Piece(kind, "\n".join(map(string, names)) or compact(without(block, *_MARKS)))], ()


def _document(block: Json) -> tuple[object, tuple[str, ...]] | None:
    """The content of a document that is plain text, and the fields that hold it."""
    if block["type"] == "search_result":
        return block.get("content"), ("content",)
    match at(block, "source", "type"):
        case "text" if at(block, "source", "media_type") in (None, "text/plain"):
            taken = "source.type", "source.media_type", "source.data"
            return string(block["source"].get("data")), taken
        case "content":
            return block["source"].get("content"), ("source.type", "source.content")
    holder, path = (block["file"], "file.") if block.get("file") else (block, "")
    kind, _, data = string(at(holder, "file_data")).removeprefix("data:").partition(";base64,")
    if (text := decoded(kind, data)) is not None:
        return [string(holder.get("filename")), text], (f"{path}file_data", f"{path}filename")
    return None


def decoded(media_type: object, data: object) -> str | None:
    """The text of a file that was sent in base64. None for a file of any other kind."""
    if string(media_type).startswith("text/"):
        with suppress(ValueError):
            return base64.b64decode(string(data), altchars="-_", validate=True).decode()
    return None


def _is_reference(block: Json) -> bool:
    return block.get("type") == "tool_reference"


def message(said: Json, *taken: str, where: str = "messages") -> list[Piece]:
    """A message's pieces. `taken` names the fields that the caller reads itself.

    An empty reply still gives a piece, since it is a turn.
    """
    role = string(said.get("role"))
    pieces = list(blocks(role, said.get("content"), f"{where}.content"))
    if role == "assistant" and not (pieces or said.get("tool_calls")):
        pieces = [Piece("assistant", "")]
    if role in _ROLES:
        taken += ("role",)
    rest = unweighed.of_block(where, said, "content", *taken)
    kind = _ROLES.get(role, "user")
    return with_unweighed(pieces, rest + wrong_role(pieces, kind, where), kind)


def wrong_role(pieces: Iterable[Piece], role: PieceKind, where: str) -> tuple[Field, ...]:
    """An unweighed field for a message that holds a call or a thought, but is not the model's."""
    is_wrong = role != "assistant" and any(piece.kind in BY_MODEL for piece in pieces)
    return (Field(f"{where}.role", role),) if is_wrong else ()


def media(block: Json) -> Piece:
    digest = hashlib.sha256(compact(sorted(unweighed.of_block("", block, *_MARKS))).encode())
    return Piece("media", digest.hexdigest()[:16])


def in_separate_writes(events: Iterable[Json]) -> Iterator[Json | None]:
    """The events with None between them, which makes the gateway write each on its own."""
    for index, event in enumerate(events):
        yield from (None, event) if index else (event,)


def tier(name: object) -> str:
    """The name of a service tier, which is empty for the standard one."""
    return tier_of(string(name))
