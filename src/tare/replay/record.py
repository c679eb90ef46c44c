"""Recording a command's exchanges with its provider."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from tare.errors import InputError, TareError
from tare.gateway.command import no_request_error, run_command
from tare.gateway.destinations import find_destinations, find_routes
from tare.gateway.recorder import recording
from tare.gateway.recording.masking import Mask
from tare.gateway.recording.rows import ExitRow, FailedRow
from tare.gateway.recording.writing import new_recording
from tare.gateway.routes import unseen_keys
from tare.gateway.suite import is_test, watching_pytest


class RecordResult(msgspec.Struct, frozen=True):
    """What `record` saw."""

    status: int
    """The command's exit status."""
    requests: int
    """How many requests asked a model for a reply."""
    failed: int
    """How many of those got an error, or were cut short by the provider."""
    not_weighed: dict[str, int]
    """The other requests, by method and path."""
    embeddings: int = 0
    """Requests for embeddings."""
    unread: tuple[str, ...] = ()
    """Those of `not_weighed` that may have been billed, in an API that tare cannot read."""
    unseen_keys: tuple[str, ...] = ()
    """Variables that hold a provider's key, though no request to it came through tare."""
    tests: int = 0
    """Under pytest, how many tests made a request."""


def record(
    command: Sequence[str],
    *,
    out: str | os.PathLike[str],
    routes: Sequence[str] = (),
    redact: Sequence[str] = (),
) -> RecordResult:
    """Run `command` with its own provider and key, and write what passes to the new file `out`.

    `routes` names further variables that hold a provider's address. What a regular expression in
    `redact` matches is masked, as keys are.
    If the command asks no model, this raises `TareError` and leaves no file.
    """
    if not command or isinstance(command, str):
        raise InputError("name the command, word by word: tare record --out FILE -- python app.py")
    if isinstance(routes, str) or isinstance(redact, str):
        raise InputError("`routes` and `redact` are lists, even of one")
    path, mask, rerouted = Path(out).expanduser(), Mask.of_environment(redact), find_routes(routes)
    destinations = find_destinations(rerouted)
    with new_recording(path, mask, rerouted) as writer, watching_pytest(mask) as watch:
        recorder = None
        try:
            with recording(writer, destinations, watch) as recorder:
                plugin = watch.environment(recorder.url, command)
                ended = run_command(command, recorder.url, routes=rerouted, variables=plugin)
        finally:
            if not (recorder and recorder.has_paid_traffic):
                path.unlink(missing_ok=True)
        watch.catch_up()
        is_suite = any(recorder.scopes)  # and not an agent whose tool happens to run pytest
        failed = {x.scope for x in watch.visits if is_suite and x.outcome == "failed"}
        writer.write(*map(FailedRow, sorted(failed)), ExitRow(ended.status, ended.stopped))
    unseen = unseen_keys(recorder.used_variables, recorder.sent_keys)
    if not recorder.has_paid_traffic:
        raise _no_request(command, ended.status, recorder.not_weighed, unseen)
    if writer.fault:
        raise TareError(
            f"{path} is incomplete: {writer.fault.strerror}; make room, and record again"
        )
    return RecordResult(
        status=ended.status,
        requests=recorder.requests,
        failed=recorder.failed,
        not_weighed=dict(recorder.not_weighed),
        embeddings=recorder.embeddings,
        unread=tuple(sorted(recorder.unread)),
        unseen_keys=tuple(unseen),
        tests=sum(map(is_test, recorder.scopes)),
    )


def _no_request(
    command: Sequence[str], status: int, others: dict[str, int], unseen: Sequence[str]
) -> TareError:
    error = no_request_error(command)
    if unseen:
        error = TareError(f"{error}. It may have gone straight to the provider of {unseen[0]}")
    if status:
        error = TareError(
            f"{command[0]} failed with status {status}, and made no request to a model"
        )
        error.exit_code = status
    elif others:
        error = TareError(
            f"{command[0]} made no request that tare can weigh, only such as {next(iter(others))}; "
            "tare reads Messages, Chat Completions, Responses, generateContent and embeddings"
        )
    return error
