"""Writing a recording as the run goes, so that a kill loses only the exchanges in flight."""

import fcntl
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from tare.errors import InputError
from tare.gateway.recording import rows
from tare.gateway.recording.masked_bodies import masked_reply, masked_request
from tare.gateway.recording.masking import Mask
from tare.gateway.recording.packing import SpanPacker
from tare.gateway.recording.reading import AcceptedRuns, Recording, read_recording
from tare.gateway.recording.rows import RecordingRow, Spans, as_text, line_of
from tare.gateway.recording.tape import Tape

HELD_BYTES = 1 << 20
"""How much of a stream is kept in memory before most of it is written."""
_HELD_BACK_BYTES = 1 << 17
"""What stays then: room for a key of some hundred characters, at one character an event."""


class RecordingWriter:
    """Appends rows to a recording, and masks keys and redacted text in all that it writes."""

    def __init__(
        self, file: BinaryIO, earlier: Recording | None = None, mask: Mask | None = None
    ) -> None:
        earlier = earlier or Recording()
        self._file, self._tape = file, Tape(bytes(earlier.tape))
        self._packer = SpanPacker(len(earlier.requests_in_file))
        self.mask = mask or Mask()
        self._replies: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._next_write_at: dict[int, int] = {}
        self.fault: OSError | None = None
        """Why nothing more is written. The command should not fail for a full disk."""

    def begin(self, options: rows.OptionsRow) -> None:
        self.write(rows.HeadRow(rows.FORMAT, version("agent-tare")))
        if options.routes or options.redact:
            self.write(options)

    def accept(
        self,
        scope: str,
        accepted: AcceptedRuns,
        recording: Recording,
        added: Sequence[rows.ExchangeRow] = (),
    ) -> None:
        """Write a scope's accepted runs, whose replies are given by their positions in `recording`.

        The exchanges in `added` were recorded since, and join each run.
        """
        stored: list[list[tuple[str, rows.PackedSpans, int]]] = []
        for run in accepted.runs:
            packer = SpanPacker()
            stored.append([])
            for request, place in run:
                spans = packer.pack(self.request(request.body))
                stored[-1].append((request.path, spans, recording.exchanges[place].number))
            stored[-1] += [(x.path, [*x.request], x.number) for x in added]
        self.write(rows.AcceptRow(stored, list(accepted.embedded), scope))

    def reply(self, number: int, chunk: bytes) -> None:
        held = self._replies[number]
        held += chunk
        if len(held) > self._next_write_at.get(number, HELD_BYTES):
            ready, held[:] = masked_reply(self.mask, bytes(held), _HELD_BACK_BYTES)
            # One long document cannot be written in parts, and is not looked at for each chunk.
            self._next_write_at[number] = max(HELD_BYTES, 2 * len(held))
            self.write(rows.ReplyRow(number, as_text(ready)))

    def exchange(self, row: rows.ExchangeRow, request: bytes) -> None:
        row.request = self.packed_request(request)
        row.path = self.mask.without_keys(row.path)
        self._next_write_at.pop(row.number, None)
        rest, _ = masked_reply(self.mask, bytes(self._replies.pop(row.number, b"")))
        self.write(rows.ReplyRow(row.number, as_text(rest)), row)

    def packed_request(self, body: bytes) -> rows.PackedSpans:
        """Store a request's body, and return its spans for the next `ExchangeRow` that
        is written.
        """
        return self._packer.pack(self.request(body))

    def request(self, body: bytes) -> Spans:
        spans, new = self._tape.store(masked_request(self.mask, body))
        if new:
            self.write(rows.TextRow(len(new), as_text(new)))
        return spans

    def write(self, *lines: RecordingRow) -> None:
        fingerprints, self.mask.new_fingerprints = self.mask.new_fingerprints, []
        left = memoryview(b"".join(map(line_of, (*fingerprints, *lines))))
        try:
            while left and not self.fault:
                left = left[self._file.write(left) :]
        except OSError as error:
            self.fault = error


@contextmanager
def new_recording(
    path: Path, mask: Mask | None = None, routes: Mapping[str, str] | None = None
) -> Iterator[RecordingWriter]:
    """Create a recording. Only its owner may read the file, since it holds prompts."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        cause = "it exists" if os.path.lexists(path) else error.strerror
        raise InputError(f"cannot record to {path}: {cause}; name another file") from None
    with _locked_exclusively(path, os.fdopen(descriptor, "wb", buffering=0)) as file:
        writer = RecordingWriter(file, mask=mask)
        writer.begin(rows.OptionsRow(dict(routes or {}), writer.mask.saved_patterns))
        yield writer


@contextmanager
def appending(path: Path, recording: Recording) -> Iterator[RecordingWriter]:
    """Add to the file from which `recording` was just read, and lock other runs out meanwhile."""
    with locked(path) as file:
        file.seek(recording.whole_bytes - 1)
        if len(rest := file.read()) == 0 or b"\n" in rest[1:]:
            raise InputError(f"{path}: another tare has changed it; run this again")
        file.truncate(recording.whole_bytes)  # half a line is lost already
        file.seek(0, os.SEEK_END)
        if not rest.startswith(b"\n"):
            file.write(b"\n")
        writer = RecordingWriter(file, recording, recording.mask())
        yield writer
        if writer.fault:
            raise writer.fault


def append_accepted(path: Path, by_scope: Mapping[str, AcceptedRuns], played: Recording) -> None:
    """Save what `--accept` accepted. Each run is read twice, and is never held whole.

    The runs' positions refer to `played`, since the file may have been amended after it was read.
    """
    now = read_recording(path)
    added = [now.exchange_rows[x.number] for x in now.exchanges if x.number >= played.next_number]
    with appending(path, now) as writer:
        runs = (run for accepted in by_scope.values() for run in accepted.runs)
        writer.mask.add_keys({request.key for run in runs for request, _ in run})
        for scope, accepted in by_scope.items():
            writer.accept(scope, accepted, played, [x for x in added if x.scope == scope])


def locked(path: Path) -> AbstractContextManager[BinaryIO]:
    return _locked_exclusively(path, path.open("r+b", buffering=0))


@contextmanager
def _locked_exclusively(path: Path, file: BinaryIO) -> Iterator[BinaryIO]:
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path}: another tare is writing it; wait until it ends") from None
        yield file
