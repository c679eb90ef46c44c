"""Recording a command's exchanges with its provider."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tare.errors import InputError, TareError
from tare.gateway.command import no_request_error, run_command
from tare.gateway.destinations import find_destinations
from tare.gateway.recorder import recording
from tare.gateway.recording.rows import ExitRow
from tare.gateway.recording.writing import new_recording


class RecordResult(msgspec.Struct, frozen=True):
    status: int
    """The command's exit status."""
    requests: int
    """To a model."""
    failed: int
    """Those of them that got an error, or that the provider cut short."""
    not_weighed: dict[str, int]
    """The other requests, by method and path."""


def record(command: Sequence[str], *, out: str | os.PathLike[str]) -> RecordResult:
    """Run `command` with its own provider and key, and write what passes to the new file `out`.

    If the command asks no model, this raises `TareError` and leaves no file.
    """
    if not command or isinstance(command, str):
        raise InputError("name the command, word by word: tare record --out FILE -- python app.py")
    path, destinations = Path(out).expanduser(), find_destinations()
    with new_recording(path) as writer:
        recorder = None
        try:
            with recording(writer, destinations) as recorder:
                status = run_command(command, recorder.url)
        finally:
            if not (recorder and recorder.requests):
                path.unlink(missing_ok=True)
        writer.write(ExitRow(status))
    if not recorder.requests:
        raise no_request(command, status, recorder.not_weighed)
    if writer.fault:
        raise TareError(
            f"{path} is incomplete: {writer.fault.strerror}; make room, and record again"
        )
    return RecordResult(status, recorder.requests, recorder.failed, dict(recorder.not_weighed))


def no_request(command: Sequence[str], status: int, others: dict[str, int]) -> TareError:
    error = no_request_error(command)
    if status:
        error = TareError(
            f"{command[0]} failed with status {status}, and made no request to a model"
        )
        error.exit_code = status
    elif others:
        error = TareError(
            f"{command[0]} made no request that tare can weigh, only such as {next(iter(others))}; "
            "tare reads Messages, Chat Completions, Responses and Gemini's generateContent"
        )
    return error
