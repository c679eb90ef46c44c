"""Masking a request or a reply, so that it stays the JSON or the stream that it was."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tare.gateway.recording.masking import Mask, Span
from tare.gateway.recording.rows import as_bytes, as_text

_STREAMED_FIELDS = frozenset(
    {"text", "thinking", "partial_json", "delta", "content", "arguments", "input", "refusal"}
    | {"reasoning", "reasoning_content", "transcript"}
)
"""A stream sends these in pieces, so a key may begin in one event and end in another."""
_STREAMED_PIECE = re.compile(rf'"({"|".join(_STREAMED_FIELDS)})":\s*"([^"\\]*(?:\\.[^"\\]*)*)"')
_INDEX = re.compile(r'"(?:output_)?index":\s*(\d+)')
_OPAQUE = re.compile(r"(data:\S+;base64,)?[\w+/=-]*")
_ENUMERATION = re.compile(r"[a-z][\w.:/-]*|[A-Z_]+")
_PROVIDERS_ID = re.compile(r"(msg|toolu|srvtoolu|call|resp|fc|rs|chatcmpl)[_-][\w-]*")
_OF_THE_PROTOCOL = {
    **dict.fromkeys(("type", "role", "object", "status", "model", "modelVersion"), _ENUMERATION),
    **dict.fromkeys(("finish_reason", "stop_reason", "finishReason", "ttl"), _ENUMERATION),
    **dict.fromkeys(("id", "call_id", "tool_use_id", "tool_call_id", "item_id"), _PROVIDERS_ID),
    "previous_response_id": _PROVIDERS_ID,
    **dict.fromkeys(("signature", "thoughtSignature", "encrypted_content", "embedding"), _OPAQUE),
    **dict.fromkeys(
        ("data", "url", "image_url", "file_data"), re.compile(r"(data:\S+,)?[\w+/=-]{200,}")
    ),
}
"""Fields that a pattern such as `\\d+` must not touch, while their values have this form."""
_EVENT_FIELDS = "event:", "id:", "retry:", ":"


class _Text(NamedTuple):
    """A string in a JSON value, and where to put its masked form."""

    event: int
    holder: Any
    place: str | int
    name: str

    @property
    def value(self) -> str:
        return str(self.holder[self.place])


def masked_request(mask: Mask, body: bytes) -> bytes:
    text = as_text(body)
    mask.learn_from_body(text)
    text = mask.without_keys(text)
    return as_bytes(_masked_document(mask, text, is_stream=False) if mask.redacts else text)


def masked_live_request(mask: Mask, headers: Iterable[tuple[str, str]], body: bytes) -> bytes:
    """Mask a request of a replay, as `record` would have masked it."""
    mask.learn_from_headers(headers)
    return masked_request(mask, body)


def masked_reply(mask: Mask, body: bytes, held_back: int = 0) -> tuple[bytes, bytes]:
    """Mask a reply. Return what may be written now, and a rest of at least `held_back` bytes.

    The rest is for a stream that goes on: what begins there may not have come whole yet.
    """
    if body[:1] in (b"{", b"["):
        if held_back:
            return b"", body
        text = as_text(body)
        mask.learn_from_body(text)
        return as_bytes(_masked_document(mask, mask.without_keys(text), is_stream=True)), b""
    text = mask.without_keys(as_text(body))
    lines = text.split("\n")
    ready = None
    if held_back:
        held_lines = 1 + body.count(b"\n", max(0, len(body) - held_back))
        ready = len(lines) - held_lines
    if mask.redacts or _may_hold_a_split_key(mask, text):
        _mask_lines(mask, lines, len(lines) if ready is None else ready)
    if ready is None:
        return as_bytes("\n".join(lines)), b""
    return as_bytes("".join(f"{x}\n" for x in lines[:ready])), as_bytes("\n".join(lines[ready:]))


def _may_hold_a_split_key(mask: Mask, stream: str) -> bool:
    """Check quickly for a key that spans events, so that most streams need no parsing."""
    indexes = [int(x[:9]) for x in _INDEX.findall(stream)]
    if indexes != sorted(indexes):  # the pieces of several texts may alternate
        return True
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    for name, piece in _STREAMED_PIECE.findall(stream):
        pieces[name].append(piece)
    for spelt in map("".join, pieces.values()):
        try:
            whole = json.loads(f'"{spelt}"')
        except ValueError:
            return True
        mask.learn_from_body(whole)
        if mask.without_keys(whole) != whole:
            return True
    return False


def _masked_document(mask: Mask, text: str, *, is_stream: bool) -> str:
    """Mask a JSON document. It may be a list of events, as Gemini can send a stream."""
    if not (mask.redacts or text.startswith("[")):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return _masked_text(text, mask.spans(text))
    is_stream = is_stream and isinstance(value, list)
    events = value if is_stream else [value]
    changed = _mask_events(mask, dict(enumerate(events)), len(events), is_stream=is_stream)
    return json.dumps(value) if changed else text


def _mask_lines(mask: Mask, lines: list[str], ready: int) -> None:
    events = {}
    for number, line in enumerate(lines):
        if line.startswith("data:"):
            with suppress(ValueError, RecursionError):
                events[number] = json.loads(line.removeprefix("data:"))
                continue
        if mask.redacts and number < ready and not line.startswith((*_EVENT_FIELDS, "data: [")):
            lines[number] = _masked_text(line, mask.spans(line))
    for number in _mask_events(mask, events, ready, is_stream=True):
        ending = "\r" if lines[number].endswith("\r") else ""
        lines[number] = f"data: {json.dumps(events[number])}{ending}"


def _mask_events(mask: Mask, events: dict[int, Any], ready: int, *, is_stream: bool) -> set[int]:
    """Masks what begins in an event before `ready`, in place. Gives the events that changed."""
    joined: defaultdict[Hashable, list[_Text]] = defaultdict(list)
    for number, event in events.items():
        for path, text in _texts(number, event):
            is_piece = is_stream and text.name in _STREAMED_FIELDS
            if is_piece or mask.redacts:
                joined[path if is_piece else len(joined)].append(text)
    changed = set()
    for pieces in joined.values():
        whole = "".join(piece.value for piece in pieces)
        if is_stream:  # a call's arguments are JSON only once they are joined
            mask.learn_from_body(whole)
        form = _OF_THE_PROTOCOL.get(pieces[0].name)
        spans = mask.spans(whole, keys_only=bool(form and form.fullmatch(whole)))
        written = sum(len(piece.value) for piece in pieces if piece.event < ready)
        changed |= _mask_pieces(pieces, [span for span in spans if span.start < written])
    return changed


def _mask_pieces(pieces: Sequence[_Text], spans: Sequence[Span]) -> set[int]:
    """Put each placeholder into the piece where its match began, and cut the rest from
    later ones.
    """
    changed, end = set(), 0
    for piece in pieces if spans else ():
        start, end = end, end + len(piece.value)
        inside = [
            Span(max(0, x.start - start), x.end - start, x.placeholder if x.start >= start else "")
            for x in spans
            if x.start < end and x.end > start
        ]
        if inside:
            piece.holder[piece.place] = _masked_text(piece.value, inside)
            changed.add(piece.event)
    return changed


def _masked_text(text: str, spans: Sequence[Span]) -> str:
    parts: list[str] = []
    end = 0
    for span in spans:
        parts += text[end : span.start], span.placeholder
        end = span.end
    return "".join(parts) + text[end:]


def _texts(number: int, event: object) -> Iterator[tuple[Hashable, _Text]]:
    """Each string, with a path that the pieces of one streamed text share."""
    left: list[tuple[Any, tuple[object, ...], str]] = [(event, (), "")]
    for holder, path, outer_name in left:  # it grows as it is read, so the order is kept
        if isinstance(holder, dict):
            own = (holder.get(x) for x in ("type", "index", "item_id", "thought"))
            path += tuple(x for x in own if x and isinstance(x, str | int))
            members: Iterable[tuple[Any, str, Any]] = [
                (name, name, value) for name, value in holder.items()
            ]
        elif isinstance(holder, list) and not (holder and isinstance(holder[0], float)):
            members = [(place, outer_name, value) for place, value in enumerate(holder)]
        else:
            continue
        for place, name, value in members:
            if isinstance(value, str):
                yield (*path, name), _Text(number, holder, place, name)
            elif isinstance(value, dict | list):
                left.append((value, (*path, name), name))
