"""A recording's lines. Each is one JSON object, and a run only ever adds lines.

An exchange is one request and its reply, and a scope is a pytest test or fixture. The `TextRow`s,
joined, make one string of bytes, the tape, and a request is a list of spans of it. A byte that is
not UTF-8 is written as a lone surrogate's escape. After `--record-missing`, or when `--accept`
drops a test, the file is replaced by one that has only what still holds.
"""

import json
from typing import Annotated, Literal

import msgspec

FORMAT = 2
_Offset = Annotated[int, msgspec.Meta(ge=0)]
Spans = list[tuple[_Offset, _Offset]]
"""A request's body: where each of its stretches starts and ends in the bytes of all `TextRow`s."""
PackedSpans = list[Annotated[tuple[_Offset, ...], msgspec.Meta(min_length=2, max_length=3)]]
"""Spans, among which `[request, offset, count]` repeats `count` spans of an earlier request.

`request` counts the `ExchangeRow`s from 0, or in an `AcceptRow` the requests of the same process.
Format 1 has no such items.
"""
Ending = Literal["whole", "cut", "hung-up"]


class HeadRow(msgspec.Struct, tag="tare-recording"):
    """The first line, which marks the file as a recording."""

    format: int
    tare: str


class OptionsRow(msgspec.Struct, tag="options"):
    """The options of `record` that a replay must apply too. It is left out if there are none."""

    routes: dict[Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")], str] = {}
    """Further variables to point at the gateway, each with the path that follows its address."""
    redact: list[str] = []


class FingerprintRow(msgspec.Struct, tag="fingerprint"):
    """Enough to recognise a redacted text whose pattern could not be saved."""

    first: Annotated[str, msgspec.Meta(min_length=1)]
    length: Annotated[int, msgspec.Meta(ge=1)]
    salt: str
    digest: str


class TextRow(msgspec.Struct, tag="text"):
    """Request text that no earlier request held. It is appended to the tape."""

    size: int
    """Its length in bytes. An edit that changed it would move all that follows on the tape."""
    text: str


class ReplyRow(msgspec.Struct, tag="reply"):
    """The next stretch of a reply's body."""

    number: int
    text: str


class ExchangeRow(msgspec.Struct, tag="exchange", kw_only=True):
    """One request and its outcome. It is written when it ends, but numbered by its arrival."""

    number: int
    started: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    seconds: float = 0
    method: str
    path: str
    request: PackedSpans = []
    """The spans of the request's body. Reading a recording unpacks them."""
    status: Annotated[int, msgspec.Meta(ge=100, le=999)] = 499
    """499 if the client left before there was one."""
    content_type: Annotated[str, msgspec.Meta(pattern=r"^[ -~]*\Z")] = ""
    betas: tuple[str, ...] | None = None
    """The values of the beta headers. Release 0.2.0 kept none."""
    variable: str = ""
    """The base-URL variable that the client read."""
    scope: str = ""
    """The part of the run that made it, such as a test."""
    visit: int = 0
    """Tells apart the passes through one scope, such as each xdist worker's."""
    provisional: bool = False
    """It holds only once an `AmendRow` keeps it, so that a kill leaves no half of a test."""
    ended: Ending = "hung-up"
    """It is `cut` if the reply broke off, and `hung-up` if the app closed the connection."""


class FailedRow(msgspec.Struct, tag="failed"):
    """A test that failed while it was recorded."""

    scope: str


class AmendRow(msgspec.Struct, tag="amend"):
    """What `--record-missing` changed in one scope, by the exchanges' numbers."""

    scope: str
    keep: list[int]
    drop: list[int]
    failed: bool = False


class ExitRow(msgspec.Struct, tag="exit", omit_defaults=True):
    """How the recorded command ended."""

    status: int
    stopped: bool = False
    """It ran until it was told to stop, as a server does."""


class AcceptRow(msgspec.Struct, tag="accept"):
    """What `--accept` saved. For each scope, the last such line holds."""

    runs: list[list[tuple[str, PackedSpans, int]]]
    """For each process, its requests: the path, the body, and the exchange that answered."""
    embedded: list[dict[str, _Offset]] = []
    """For each process, the tokens that it had embedded, by model."""
    scope: str = ""


RecordingRow = (
    HeadRow | OptionsRow | FingerprintRow | TextRow | ReplyRow | ExchangeRow | ExitRow | AcceptRow
) | (FailedRow | AmendRow)


def as_text(data: bytes | bytearray) -> str:
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def line_of(row: RecordingRow) -> bytes:
    """Encode a row. It uses `json`, since msgspec refuses the escapes of bytes that are
    not UTF-8.
    """
    text = json.dumps(msgspec.to_builtins(row), ensure_ascii=False, separators=(",", ":"))
    return f"{text}\n".encode(errors="backslashreplace")
