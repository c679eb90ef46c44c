"""Writing a recording anew, so that what was dropped from it is really gone."""

import shutil
import tempfile
from collections.abc import Collection
from os import fsync
from pathlib import Path

from msgspec.structs import replace

from tare.gateway.recording import rows
from tare.gateway.recording.reading import Recording, read_recording
from tare.gateway.recording.writing import RecordingWriter, locked


def rewrite(path: Path, without: Collection[str] = ()) -> None:
    """Rewrite a recording atomically, without its dropped exchanges and the scopes in `without`."""
    path = path.resolve()
    with locked(path), tempfile.TemporaryDirectory(prefix=".tare-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb", buffering=0) as file:
            writer = RecordingWriter(file)
            _copy(read_recording(path), writer, without)
            if writer.fault:
                raise writer.fault
            fsync(file.fileno())
        shutil.copymode(path, draft)
        draft.replace(path)


def _copy(recording: Recording, writer: RecordingWriter, without: Collection[str]) -> None:
    writer.begin(recording.options)
    writer.write(*recording.fingerprints)
    kept = {number: x for number, x in recording.exchange_rows.items() if x.scope not in without}
    replies = {x.number: x.raw.body for x in recording.exchanges}
    replies |= {x.number: x.raw.body for x in recording.others}
    for number, row in kept.items():
        copy = replace(
            row, request=writer.packed_request(recording.body_of(row)), provisional=False
        )
        writer.write(rows.ReplyRow(number, rows.as_text(replies[number])), copy)
    scopes = {row.scope for row in kept.values()}
    writer.write(*map(rows.FailedRow, sorted(recording.failed - {*without})))
    if recording.status is not None:
        writer.write(rows.ExitRow(recording.status, recording.stopped))
    for scope in sorted(scopes):
        if accepted := recording.accepted_in(scope):
            writer.accept(scope, accepted, recording)
