"""A replay, from a recording and a command to a result."""

import math
import os
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tare.counting import tokenizer
from tare.errors import InputError
from tare.gateway.command import run_command
from tare.gateway.destinations import find_destinations, find_routes
from tare.gateway.recording import Recording, read_recording
from tare.gateway.recording.reading import AcceptedRuns
from tare.gateway.recording.rewriting import rewrite
from tare.gateway.recording.rows import OptionsRow
from tare.gateway.recording.writing import append_accepted, appending
from tare.gateway.server import listen
from tare.gateway.suite import WHOLE_RUN, is_test, watching_pytest
from tare.prices import Prices
from tare.replay import divergence
from tare.replay.billed import billed_requests
from tare.replay.field_differences import IgnoredFields
from tare.replay.playback import Playback
from tare.replay.pricing import RequestPricer
from tare.replay.quoting import opening
from tare.replay.record_missing import RecordingPlayback
from tare.replay.result import Divergence, NewlyRecorded, NotWeighed, ReplayResult
from tare.replay.scopes import RecordedScopes
from tare.replay.sides import ByScope, judge_all, sides_of
from tare.replay.suite_report import spending
from tare.replay.unread import request_name
from tare.results import ResultWriter
from tare.terminal import Lasting, Progress, quiet

THRESHOLD = 0.05
"""The default of `--threshold`, as a share of the old cost."""
MAX_RUNS = 100
"""The app's tools really run each time, so a mistyped `--runs` is refused."""


class _Command(NamedTuple):
    words: Sequence[str]
    stdout_to_stderr: bool


class _CommandRun(NamedTuple):
    """One run of the command."""

    playback: Playback
    sides: ByScope
    divergences: list[Divergence]
    """The divergences that belong to no one scope."""

    @property
    def has_diverged(self) -> bool:
        return bool(self.divergences) or any(
            x.divergences for visits in self.sides.values() for x in visits
        )


def replay(
    path: Path,
    command: Sequence[str],
    *,
    threshold: float = THRESHOLD,
    runs: int = 1,
    accept: bool = False,
    record_missing: bool = False,
    ignore_fields: Iterable[str] = (),
    prices: Path | None = None,
    stdout_to_stderr: bool = False,
    progress: Progress = quiet,
) -> ReplayResult:
    """Run `command` against a recording, and judge it.

    All input is checked before the command starts, since its tools really run.
    """
    _check(path, command, threshold, runs, accept, record_missing)
    ignored, pricer = IgnoredFields(ignore_fields), RequestPricer(tokenizer(), Prices.load(prices))
    scopes = RecordedScopes(_open(path, progress), pricer)
    if scopes.is_suite:  # the tokenizer takes half a second to load, and pytest as long to start
        threading.Thread(target=pricer.tokenizer.count, args=("",)).start()
    app, ran, newly_recorded = _Command(command, stdout_to_stderr), list[_CommandRun](), None
    if record_missing:
        first, newly_recorded = _record_missing(path, scopes, app, ignored, accept, progress)
        ran.append(first)
    while len(ran) < runs and not any(x.has_diverged for x in ran):
        if runs > 1:
            progress(Lasting(f"run {len(ran) + 1} of {runs}"))
        mask = scopes.recording.mask()
        with watching_pytest(mask) as watch:
            playback = Playback(scopes, watch, mask, ignored, keeps_requests=accept)
            ran.append(_play(playback, app, len(ran)))

    divergences = [each for x in ran for each in x.divergences]
    result = judge_all([x.sides for x in ran], divergences, scopes, threshold, ignored)
    gone = ran[0].playback.watch.gone(scopes.tests)
    result = replace(
        result,
        recording=path.name,
        not_weighed=_not_weighed(ran),
        tests_not_run=len({*scopes.tests} - {*result.tests, *gone}),
        gone_tests=tuple(gone),
        newly_recorded=newly_recorded,
    )
    for model in pricer.prices.unused():
        progress(Lasting(f"warning: --prices names {model}, which no request uses"))
    dropped: list[str] = []
    if accept and result.verdict != "diverged":
        append_accepted(path, _to_accept(ran), scopes.recording)
        dropped = [*gone, *_gone_fixtures(ran[0].playback, result)]
        result = replace(result, accepted=True)
    if dropped or (newly_recorded and (newly_recorded.requests or newly_recorded.dropped)):
        rewrite(path, without=set(dropped))
    return result


def _open(path: Path, progress: Progress) -> Recording:
    recording = read_recording(path)
    paid = chain((x.reply for x in recording.exchanges), (x.vectors for x in recording.embeddings))
    if not (any(paid) or any(x.may_be_paid for x in recording.others)):
        if recording.exchanges or recording.embeddings:
            raise InputError(
                f"{path}: every request in it failed; make the app work, and record again"
            )
        raise InputError(f"{path}: holds no request to a model; make another with `tare record`")
    if recording.is_cut:
        progress(Lasting(f"warning: {path} was cut short; it is replayed up to the cut"))
    return recording


def _record_missing(
    path: Path,
    scopes: RecordedScopes,
    app: _Command,
    ignored: IgnoredFields,
    accept: bool,
    progress: Progress,
) -> tuple[_CommandRun, NewlyRecorded]:
    options = scopes.recording.options
    routes = find_routes() | options.routes
    destinations = find_destinations(routes)
    with appending(path, scopes.recording) as writer, watching_pytest(writer.mask) as watch:
        if routes != options.routes:
            scopes.recording.options = OptionsRow(routes, options.redact)
            writer.write(scopes.recording.options)
        playback = RecordingPlayback(
            scopes, watch, ignored, writer, destinations, keeps_requests=accept
        )
        try:
            ran = _play(playback, app, 0)
        except KeyboardInterrupt:
            progress(Lasting(spending(_newly_recorded(path, playback))))
            raise
        return ran, _newly_recorded(path, playback)


def _newly_recorded(path: Path, playback: RecordingPlayback) -> NewlyRecorded:
    live = {row.number for played in playback.played.values() for row in played.live}
    dropped = {number for x in playback.amendments.values() for number in x.drop}
    prices = playback.scopes.pricer.prices
    spent, replaced = (
        [x.usd for x in billed_requests(read_recording(path, only), prices)] if only else []
        for only in (live, dropped)
    )
    return NewlyRecorded(
        requests=len(live),
        spent_usd=round(sum(filter(None, spent)), 9),
        uncounted=spent.count(None),
        saved=sum(len(x.keep) for x in playback.amendments.values()),
        dropped=len(dropped),
        dropped_usd=round(sum(filter(None, replaced)), 9),
    )


def _play(playback: Playback, app: _Command, run_number: int) -> _CommandRun:
    """Run the command once. Ctrl-C raises, unless it stops a server that has had all
    its replies.
    """
    recording, is_suite = playback.scopes.recording, playback.scopes.is_suite
    closing = playback.recorder.relay.close if isinstance(playback, RecordingPlayback) else None
    is_live, is_server = closing is not None, recording.stopped and not is_suite
    with listen(playback.handle, private=True, cancels=is_live, closing=closing) as server:
        ended = run_command(
            app.words,
            server.url,
            routes=recording.options.routes,
            dummy_keys=not is_live,
            stdout_to_stderr=app.stdout_to_stderr,
            interruptible=not is_server,
            variables=playback.watch.environment(server.url, app.words) if is_suite else None,
        )
    whole = playback.played[playback.watch.visits[0]].player
    if ended.stop_signal not in (None, signal.SIGTERM) and whole.has_replies_left:
        raise KeyboardInterrupt
    status = ended.status
    if recording.status is not None and is_server and ended.stopped:
        status = recording.status  # which signal stopped a server says nothing about it
    playback.finish(status)
    sides = sides_of(playback, run_number)
    of_ending = _of_suites_ending if is_suite else _of_apps_ending
    return _CommandRun(playback, sides, [*of_ending(playback, sides, app.words[0], status)])


def _of_apps_ending(
    playback: Playback, sides: ByScope, program: str, status: int
) -> Iterator[Divergence]:
    played, recorded = sides[WHOLE_RUN][0].played, playback.scopes.recording.status
    if not played.player.was_asked:
        yield divergence.of_silence(program, recorded, status)
    elif not played.is_recorded_anew:
        yield from divergence.of_ending(recorded, status, played.player.ran_past_the_end)


def _of_suites_ending(
    playback: Playback, sides: ByScope, program: str, status: int
) -> Iterator[Divergence]:
    """Check how a pytest run ended. A part of a suite may pass where the whole did not."""
    tests = [x for x in playback.watch.visits if is_test(x.scope)]
    recording = playback.scopes.recording
    if not tests and WHOLE_RUN in sides:
        text = (
            f"The recording is of pytest's tests, and {program} reported none. If it runs pytest, "
            "let it pass on its environment, and add to PYTHONPATH in place of setting it"
        )
        yield Divergence("no-request", text)
    elif all(x.outcome == "skipped" for x in tests):
        yield Divergence("no-request", f"No test ran, and {program} exited with {status}")
    elif not sides and any(x.scope in playback.scopes.rows for x in tests):
        yield Divergence("no-request", "Each recorded test that was chosen was skipped")
    elif status != 0:
        failed = {x.scope for x in tests if x.outcome == "failed"}
        for name in sorted(failed - {*sides, *recording.failed}):
            text = "A test fails, and did not when the suite was recorded"
            yield Divergence("exit-status", text, opening(name))
        yield from divergence.of_ending(recording.status or 0, status, False)


def _to_accept(ran: Sequence[_CommandRun]) -> dict[str, AcceptedRuns]:
    """The runs that `--accept` saves, for each scope that ran.

    A scope that was just recorded has its embeddings in the recording already.
    """
    accepted = {}
    for name in dict.fromkeys(name for x in ran for name in x.sides):
        played = [x.sides[name][0].played for x in ran if name in x.sides]
        embedded = [x.player.run.embedded for x in played if not x.is_recorded_anew]
        accepted[name] = AcceptedRuns([x.kept for x in played if x.kept is not None], embedded)
    return accepted


def _gone_fixtures(playback: Playback, result: ReplayResult) -> list[str]:
    """The recorded fixtures that no test needs any more. Only a run of every test can tell."""
    if result.tests_not_run or not playback.scopes.is_suite:
        return []
    visited = {visit.scope for visit in playback.watch.visits}
    return [x for x in playback.scopes.rows if not is_test(x) and x not in visited]


def writer_for(recording: Path, out: Path, progress: Progress) -> ResultWriter:
    """A writer for `out`, which is refused if it or its report would replace the recording."""
    writer = ResultWriter(out, progress)
    if recording.resolve() in (out.resolve(), out.with_suffix(".md").resolve()):
        raise InputError(f"--out {out} would replace the recording; name another file")
    return writer


def _check(
    path: Path,
    command: Sequence[str],
    threshold: float,
    runs: int,
    accept: bool,
    record_missing: bool,
) -> None:
    if not command or isinstance(command, str):
        raise InputError("name the command to run, word by word: tare replay FILE -- python app.py")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs must be from 1 to {MAX_RUNS}, not {runs}")
    if record_missing and runs > 1:
        raise InputError("--record-missing runs the command once; replay with --runs afterwards")
    if not 0 <= threshold < math.inf:
        raise InputError(f"the threshold is a share, such as 0.05, not {threshold}")
    if (accept or record_missing) and path.exists() and not os.access(path, os.W_OK):
        flag = "--accept" if accept else "--record-missing"
        raise InputError(f"{path}: {flag} adds to this file; make it writable")


def _not_weighed(ran: Sequence[_CommandRun]) -> tuple[NotWeighed, ...]:
    scopes = (visits[0].played.scope for x in ran for visits in x.sides.values())
    old = Counter(request_name(x.method, x.path) for scope in scopes for x in scope.playable.unread)
    new = sum((x.playback.unread_requests for x in ran), Counter[str]())
    return tuple(NotWeighed(name, old[name], new[name]) for name in sorted(old | new))
