"""Opening a recording. Requests are put together only when used, since together they are huge."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from tare.errors import InputError
from tare.gateway.apis import Api, FaultyRequest, ModelRequest, read_reply, read_request
from tare.gateway.apis.content import at
from tare.gateway.apis.forms import RawReply, Reply
from tare.gateway.recording import rows
from tare.gateway.server import MAX_BODY_BYTES


@dataclass(frozen=True)
class Recorded:
    """An exchange with a model."""

    number: int
    api: Api
    raw: RawReply
    started: float
    """By `time.time`."""
    _request: Callable[[], ModelRequest]

    @property
    def request(self) -> ModelRequest:
        return self._request()

    @cached_property
    def reply(self) -> Reply | None:
        """None for an error, and for a reply that did not come whole."""
        with suppress(ValueError):
            return read_reply(self.api, self.raw)
        return None


class Unweighed(NamedTuple):
    method: str
    path: str
    body: bytes
    raw: RawReply


@dataclass
class Recording:
    exchanges: list[Recorded] = field(default_factory=list)
    """In the order in which their requests came."""
    others: list[Unweighed] = field(default_factory=list)
    status: int | None = None
    """The command's. None if the recording was cut short."""
    tape: bytearray = field(default_factory=bytearray, repr=False)
    lines: int = 1
    whole_bytes: int = 0
    """Where the last whole line ends."""
    _accepted: rows.AcceptRow | None = None

    @property
    def is_cut(self) -> bool:
        return self.status is None

    @property
    def accepted(self) -> list[Iterator[tuple[ModelRequest, int]]]:
        """What `append_run` was last given."""
        places = {x.number: place for place, x in enumerate(self.exchanges)}
        return [
            ((_request(self.tape, path, spans), places[number]) for path, spans, number in run)
            for run in (self._accepted.runs if self._accepted else ())
        ]


def read_recording(path: Path) -> Recording:
    """One that was cut short opens up to the cut."""
    try:
        with path.open("rb") as file:
            _check_head(path, file.readline(4096))
            return _read(path, file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `tare record` makes a recording") from None


def _check_head(path: Path, line: bytes) -> None:
    head = None
    with suppress(ValueError, RecursionError):
        head = json.loads(line)
    number = at(head, "format")
    if at(head, "type") != rows.HeadRow.__struct_config__.tag or not isinstance(number, int):
        raise InputError(f"{path}: not a recording; `tare record` makes one")
    if number > rows.FORMAT:
        raise InputError(
            f"{path}: a newer tare wrote it, in format {number}, and this one reads "
            f"format {rows.FORMAT}; upgrade tare"
        )


def _read(path: Path, file: BinaryIO) -> Recording:
    recording = Recording(whole_bytes=file.tell())
    replies: dict[int, list[bytes]] = defaultdict(list)
    for line in file:
        try:
            if line.strip():
                _add(recording, msgspec.convert(json.loads(line), rows.RecordingRow), replies)
        except (ValueError, RecursionError) as error:
            if not line.endswith(b"\n"):
                break
            raise InputError(
                f"{path}: line {recording.lines + 1} is damaged ({error}); "
                "restore the file, or record again"
            ) from None
        recording.lines += 1
        recording.whole_bytes += len(line)
    recording.exchanges.sort(key=lambda x: x.number)
    return recording


def _add(recording: Recording, row: rows.RecordingRow, replies: dict[int, list[bytes]]) -> None:
    match row:
        case rows.TextRow():
            if len(text := rows.as_bytes(row.text)) != row.size:
                raise ValueError(f"an edit must keep its text at {row.size} bytes")
            recording.tape += text
        case rows.ReplyRow():
            replies[row.number].append(rows.as_bytes(row.text))
        case rows.ExchangeRow():
            _add_exchange(recording, row, b"".join(replies.pop(row.number, ())))
        case rows.ExitRow():
            recording.status = row.status
        case rows.AcceptRow():
            numbers = {x.number for x in recording.exchanges}
            for path, spans, number in (asked for run in row.runs for asked in run):
                _request(recording.tape, path, spans)
                if number not in numbers:
                    raise ValueError(f"there is no exchange {number}")
            recording._accepted = row
        case rows.HeadRow():
            raise ValueError("a second recording begins here")


def _add_exchange(recording: Recording, row: rows.ExchangeRow, reply: bytes) -> None:
    raw = RawReply(row.status, row.content_type, reply, cut=row.ended == "cut")
    with suppress(FaultyRequest):
        if row.method == "POST":
            request = partial(_request, recording.tape, row.path, row.request)
            recording.exchanges.append(
                Recorded(row.number, request().api, raw, row.started, request)
            )
            return
    recording.others.append(
        Unweighed(row.method, row.path, _body(recording.tape, row.request), raw)
    )


def _request(tape: bytearray, path: str, spans: rows.Spans) -> ModelRequest:
    if request := read_request(path, _body(tape, spans)):
        return request
    raise FaultyRequest("no model is asked at this path")


def _body(tape: bytearray, spans: rows.Spans) -> bytes:
    if not all(start < end <= len(tape) for start, end in spans):
        raise ValueError("it refers to text that is missing")
    if sum(end - start for start, end in spans) > MAX_BODY_BYTES:
        raise ValueError("its request is larger than any that tare relays")
    return b"".join(tape[start:end] for start, end in spans)
