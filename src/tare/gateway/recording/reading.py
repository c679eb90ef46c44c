"""Opening a recording. Requests are put together only when used, since together they are huge."""

import json
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from tare.errors import InputError
from tare.gateway.apis import (
    Api,
    FaultyRequest,
    ModelRequest,
    embeddings,
    is_free,
    read_reply,
    read_request,
)
from tare.gateway.apis.content import at
from tare.gateway.apis.forms import RawReply, Reply
from tare.gateway.recording import rows
from tare.gateway.recording.masking import Mask
from tare.gateway.recording.packing import unpacked
from tare.gateway.server import MAX_BODY_BYTES
from tare.processes.foreground import STOPPED_STATUSES


@dataclass(frozen=True)
class RecordedExchange:
    """A recorded request to a model, with its reply."""

    number: int
    api: Api
    raw: RawReply
    started: float
    """When the request arrived, as `time.time` gives it."""
    _request: Callable[[], ModelRequest]
    hung_up: bool = False
    """The client left before the reply's end."""
    finished: Reply | None = None
    """For a response that ran in the background: what a later request fetched."""
    seconds: float = 0
    """From the request's start to the reply's end."""

    @property
    def request(self) -> ModelRequest:
        return self._request()

    @cached_property
    def reply(self) -> Reply | None:
        """The reply, or the part before the client hung up. None for an error or a broken reply."""
        with suppress(ValueError):
            return self.finished or read_reply(self.api, self.raw, partial=self.hung_up)
        return None


@dataclass(frozen=True)
class RecordedEmbedding:
    number: int
    request: embeddings.EmbeddingRequest
    raw: RawReply
    model: str
    """As the reply names it, since a request to Azure names only a deployment."""
    tokens: int | None
    """None if the provider gave no count."""
    vectors: tuple[object, ...]
    """One for each text, or none for an error."""
    started: float
    scope: str


class OtherExchange(NamedTuple):
    """An exchange that asked no model for a reply, or did so in an API that tare cannot read."""

    method: str
    path: str
    body: bytes
    raw: RawReply
    betas: tuple[str, ...] | None = None
    variable: str = ""
    scope: str = ""
    number: int = 0
    started: float = 0

    @property
    def may_be_paid(self) -> bool:
        """Whether the provider may have billed it in a way that tare cannot count."""
        is_counted = embeddings.read_request(self.path, self.body) is not None
        return self.raw.status == 200 and not (is_counted or is_free(self.method, self.path))


class AcceptedRuns(NamedTuple):
    """What `--accept` saved for one scope."""

    runs: Sequence[Iterable[tuple[ModelRequest, int]]]
    """For each process, its requests, each with its reply's place in `Recording.exchanges`."""
    embedded: Sequence[dict[str, int]] = ()
    """For each process, its embedded tokens by model. Release 0.2.0 did not count them."""


@dataclass
class Recording:
    """The contents of a recording file."""

    exchanges: list[RecordedExchange] = field(default_factory=list)
    """The exchanges with a model, in the order in which their requests came."""
    others: list[OtherExchange] = field(default_factory=list)
    status: int | None = None
    """The command's exit status, or None if the recording was cut short."""
    stopped: bool = False
    """Whether the command ran until Ctrl-C or SIGTERM, as a server does."""
    options: rows.OptionsRow = field(default_factory=rows.OptionsRow)
    fingerprints: list[rows.FingerprintRow] = field(default_factory=list, repr=False)
    tape: bytearray = field(default_factory=bytearray, repr=False)
    lines: int = 1
    whole_bytes: int = 0
    """Where the last whole line ends."""
    exchange_rows: dict[int, rows.ExchangeRow] = field(default_factory=dict, repr=False)
    """The rows of `exchanges` and `others`, by number."""
    requests_in_file: list[rows.Spans] = field(default_factory=list, repr=False)
    """The spans of every request, in the order of the lines, since a later one may refer to them.
    """
    next_number: int = 0
    failed: set[str] = field(default_factory=set)
    """The tests that failed while they were recorded."""
    _discarded: set[int] = field(default_factory=set)
    """The exchanges that were dropped, or never kept."""
    _accepted: dict[str, list[list[tuple[str, rows.Spans, int]]]] = field(default_factory=dict)
    _accepted_embeddings: dict[str, list[dict[str, int]]] = field(default_factory=dict)

    @property
    def is_cut(self) -> bool:
        return self.status is None

    def mask(self) -> Mask:
        """A new mask, which masks a live request as this recording's requests were masked."""
        return Mask.of_environment(self.options.redact, self.fingerprints)

    @cached_property
    def embeddings(self) -> list[RecordedEmbedding]:
        """Those of `others` that asked for embeddings."""
        return read_embeddings(self.others)

    def accepted_in(self, scope: str) -> AcceptedRuns | None:
        """The runs that were last accepted for a scope. Each can be read only once."""
        if not (stored := self._accepted.get(scope)):
            return None
        places = self._places
        runs = [
            ((_request(self.tape, path, spans), places[x]) for path, spans, x in run if x in places)
            for run in stored
        ]
        return AcceptedRuns(runs, self._accepted_embeddings.get(scope, ()))

    def body_of(self, row: rows.ExchangeRow) -> bytes:
        return _body(self.tape, row.request)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {x.number: place for place, x in enumerate(self.exchanges)}


def read_recording(path: Path, only: Container[int] | None = None) -> Recording:
    """Read a recording, up to the cut if it was cut short. Raises `InputError`.

    `only` picks exchanges by number, even dropped ones.
    """
    try:
        with path.open("rb") as file:
            _check_head(path, file.readline(4096))
            return _read(path, file, only)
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


def _read(path: Path, file: BinaryIO, only: Container[int] | None) -> Recording:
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
    recording.next_number = 1 + max([*recording.exchange_rows, *replies], default=-1)
    held = recording.exchange_rows = {
        number: row
        for number, row in sorted(recording.exchange_rows.items())
        if (number not in recording._discarded if only is None else number in only)
    }
    recording.others = [x for x in recording.others if x.number in held]
    recording.exchanges = [x for x in recording.exchanges if x.number in held]
    recording.exchanges.sort(key=lambda x: x.number)
    _finish_background_responses(recording)
    return recording


def _finish_background_responses(recording: Recording) -> None:
    """Give each background response the reply that was fetched later, which has the counts."""
    finished: dict[str, Reply] = {}
    for other in recording.others:
        if "/responses/" in other.path:
            with suppress(ValueError):
                if (reply := read_reply("responses", other.raw)).usage:
                    finished[reply.id] = reply
    for place, exchange in enumerate(recording.exchanges if finished else ()):
        if (queued := exchange.reply) and not queued.usage:
            recording.exchanges[place] = replace(exchange, finished=finished.get(queued.id))


def read_embeddings(others: Iterable[OtherExchange]) -> list[RecordedEmbedding]:
    return [*filter(None, map(_embedding, others))]


def _embedding(other: OtherExchange) -> RecordedEmbedding | None:
    if not (request := embeddings.read_request(other.path, other.body)):
        return None
    failed = embeddings.EmbeddingReply((), request.model, None)
    reply = embeddings.read_reply(request, other.raw) or failed
    return RecordedEmbedding(
        number=other.number,
        request=request,
        raw=other.raw,
        model=reply.model,
        tokens=reply.tokens,
        vectors=reply.vectors,
        started=other.started,
        scope=other.scope,
    )


def _add(recording: Recording, row: rows.RecordingRow, replies: dict[int, list[bytes]]) -> None:
    match row:
        case rows.TextRow():
            if len(text := rows.as_bytes(row.text)) != row.size:
                raise ValueError(f"an edit must keep its text at {row.size} bytes")
            recording.tape += text
        case rows.ReplyRow():
            replies[row.number].append(rows.as_bytes(row.text))
        case rows.ExchangeRow():
            recording.requests_in_file.append(unpacked(row.request, recording.requests_in_file))
            row.request = [*recording.requests_in_file[-1]]
            _add_exchange(recording, row, b"".join(replies.pop(row.number, ())))
            recording.exchange_rows[row.number] = row
            if row.provisional:
                recording._discarded.add(row.number)
        case rows.FailedRow():
            recording.failed.add(row.scope)
        case rows.AmendRow():
            _amend(recording, row)
        case rows.ExitRow():
            recording.status = row.status
            recording.stopped = row.stopped or row.status in STOPPED_STATUSES
        case rows.OptionsRow():
            recording.options = row
        case rows.FingerprintRow():
            recording.fingerprints.append(row)
        case rows.AcceptRow():
            recording._accepted[row.scope] = [[*_accepted_run(recording, run)] for run in row.runs]
            recording._accepted_embeddings[row.scope] = row.embedded
        case rows.HeadRow():
            raise ValueError("a second recording begins here")


def _amend(recording: Recording, row: rows.AmendRow) -> None:
    """Apply what `--record-missing` changed. New exchanges join the runs that were accepted."""
    recording._discarded.difference_update(row.keep)
    recording._discarded.update(row.drop)
    if row.failed:
        recording.failed.add(row.scope)
    else:
        recording.failed.discard(row.scope)
    recording._accepted_embeddings.pop(row.scope, None)
    kept = [*filter(None, map(recording.exchange_rows.get, row.keep))]
    for run in recording._accepted.get(row.scope, ()):
        run += [(x.path, unpacked(x.request, ()), x.number) for x in kept]


def _accepted_run(
    recording: Recording, run: list[tuple[str, rows.PackedSpans, int]]
) -> Iterator[tuple[str, rows.Spans, int]]:
    earlier: list[rows.Spans] = []
    for path, packed, number in run:
        earlier.append(unpacked(packed, earlier))
        _request(recording.tape, path, earlier[-1])
        if number not in recording.exchange_rows:
            raise ValueError(f"there is no exchange {number}")
        yield path, earlier[-1], number


def _add_exchange(recording: Recording, row: rows.ExchangeRow, reply: bytes) -> None:
    raw = RawReply(row.status, row.content_type, reply, cut=row.ended == "cut")
    with suppress(FaultyRequest):
        if row.method == "POST":
            request = partial(_recorded_request, recording.tape, row)
            hung_up = row.ended == "hung-up"
            recording.exchanges.append(
                RecordedExchange(
                    row.number,
                    request().api,
                    raw,
                    row.started,
                    request,
                    hung_up,
                    seconds=row.seconds,
                )
            )
            return
    body = _body(recording.tape, row.request)
    context = row.betas, row.variable, row.scope, row.number, row.started
    recording.others.append(OtherExchange(row.method, row.path, body, raw, *context))


def _recorded_request(tape: bytearray, row: rows.ExchangeRow) -> ModelRequest:
    request = _request(tape, row.path, row.request)
    return replace(request, betas=row.betas, variable=row.variable)


def _request(tape: bytearray, path: str, spans: Sequence[tuple[int, ...]]) -> ModelRequest:
    if request := read_request(path, _body(tape, spans)):
        return replace(request, betas=None)
    raise FaultyRequest("no model is asked at this path")


def _body(tape: bytearray, spans: Sequence[tuple[int, ...]]) -> bytes:
    if not all(start < end <= len(tape) for start, end in spans):
        raise ValueError("it refers to text that is missing")
    if sum(end - start for start, end in spans) > MAX_BODY_BYTES:
        raise ValueError("its request is larger than any that tare relays")
    return b"".join(tape[start:end] for start, end in spans)
