"""A replay, from a recording and a command to a result."""

import math
import os
import signal
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice, zip_longest
from pathlib import Path

from msgspec.structs import replace

from tare import gateway
from tare.counting import tokenizer
from tare.errors import InputError
from tare.gateway.command import run_command
from tare.gateway.recording import Recording, append_run, read_recording
from tare.gateway.recording.accepted import KeptRequests
from tare.gateway.recording.masked_bodies import masked_live_request
from tare.prices import Prices
from tare.replay import divergence
from tare.replay.comparison import IgnoredFields
from tare.replay.matching import without_retried
from tare.replay.player import Playable, Player
from tare.replay.pricing import RequestPricer
from tare.replay.result import Divergence, NotWeighed, ReplayResult
from tare.replay.steps import Original, RequestReader, Run, Step
from tare.replay.unread import named
from tare.replay.verdict import judge
from tare.results import RoundSaver
from tare.terminal import Lasting, Progress, quiet

THRESHOLD = 0.05
MAX_RUNS = 100


def replay(
    path: Path,
    command: Sequence[str],
    *,
    threshold: float = THRESHOLD,
    runs: int = 1,
    accept: bool = False,
    ignore_fields: Iterable[str] = (),
    prices: Path | None = None,
    stdout_to_stderr: bool = False,
    progress: Progress = quiet,
) -> ReplayResult:
    """All input is checked before the command starts, since its tools really run."""
    _check(path, command, threshold, runs, accept)
    ignored, pricer = IgnoredFields(ignore_fields), RequestPricer(tokenizer(), Prices.load(prices))
    recording, reader = _open(path, progress), RequestReader()
    originals = list(_originals(recording, reader, pricer))
    playable = Playable(without_retried(originals), recording.embeddings, recording.others)

    players: list[Player] = []
    kept: list[KeptRequests] = []
    signs: list[Divergence] = []
    while len(players) < runs and not signs:
        if runs > 1:
            progress(Lasting(f"run {len(players) + 1} of {runs}"))
        kept.append(KeptRequests())
        player = Player(
            playable,
            RequestReader(reader),
            pricer.tokenizer.count,
            ignored,
            kept[-1] if accept else None,
        )
        players.append(player)
        status = _play(player, recording, command, stdout_to_stderr)
        if player.was_asked:
            signs += player.divergences()
            signs += divergence.of_ending(recording.status, status, player.ran_past_the_end)
        else:
            signs.append(divergence.of_silence(command[0], recording.status, status))

    recorded = players[0].recorded_run
    accepted = list(_accepted_runs(recording, originals, reader, recorded))
    old, new = list(islice(cycle(accepted or [recorded]), len(players))), [x.run for x in players]
    result = replace(
        judge(old, new, signs, pricer, threshold, ignored),
        recording=path.name,
        against_accepted=bool(accepted),
        not_weighed=_not_weighed(playable, players),
    )
    for model in pricer.prices.unused():
        progress(Lasting(f"warning: --prices names {model}, which no request uses"))
    if accept and result.verdict != "diverged":
        append_run(path, kept, [run.embedded for run in new])
        return replace(result, accepted=True)
    return result


def _open(path: Path, progress: Progress) -> Recording:
    recording = read_recording(path)
    paid = [x.reply for x in recording.exchanges] + [x.vectors for x in recording.embeddings]
    if not (any(paid) or any(x.may_be_paid for x in recording.others)):
        if paid:
            raise InputError(
                f"{path}: every request in it failed; make the app work, and record again"
            )
        raise InputError(f"{path}: holds no request to a model; make another with `tare record`")
    if recording.is_cut:
        progress(Lasting(f"warning: {path} was cut short; it is replayed up to the cut"))
    return recording


def _play(
    player: Player, recording: Recording, command: Sequence[str], stdout_to_stderr: bool
) -> int:
    """Runs the command against the player, and gives its status.

    Ctrl-C raises `KeyboardInterrupt`, unless it stops a server that has had all of its replies.
    """
    with gateway.serve(
        player.answer,
        others=player.answer_other,
        oversized=player.note_oversized,
        rewrite=partial(masked_live_request, recording.mask()),
        private=True,
    ) as to:
        ended = run_command(
            command,
            to.url,
            routes=recording.options.routes,
            dummy_keys=True,
            stdout_to_stderr=stdout_to_stderr,
            interruptible=not recording.stopped,
        )
        to.take()  # raises what the player raised
    if ended.stop_signal not in (None, signal.SIGTERM) and player.has_replies_left:
        raise KeyboardInterrupt
    if recording.status is not None and recording.stopped and ended.stopped:
        return recording.status  # which signal stopped a server says nothing about it
    return ended.status


def saver_for(recording: Path, out: Path, progress: Progress) -> RoundSaver:
    saver = RoundSaver(out, progress)
    if recording.resolve() in (out.resolve(), out.with_suffix(".md").resolve()):
        raise InputError(f"--out {out} would replace the recording; name another file")
    return saver


def _check(path: Path, command: Sequence[str], threshold: float, runs: int, accept: bool) -> None:
    if not command or isinstance(command, str):
        raise InputError("name the command to run, word by word: tare replay FILE -- python app.py")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs must be from 1 to {MAX_RUNS}, not {runs}")
    if not 0 <= threshold < math.inf:
        raise InputError(f"the threshold is a share, such as 0.05, not {threshold}")
    if accept and path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: --accept adds to this file; make it writable")


def _originals(
    recording: Recording, reader: RequestReader, pricer: RequestPricer
) -> Iterator[Original]:
    for index, exchange in enumerate(recording.exchanges):
        request, reply, output = exchange.request, exchange.reply, 0
        if reply and reply.usage:
            output = reply.usage.output
        elif reply:
            output = sum(map(pricer.estimator.tokens, reply.pieces))
        yield Original(index, reader.asked(request), exchange.raw, reply, output, exchange.started)
        reader.answered(request, reply)


def _accepted_runs(
    recording: Recording, originals: Sequence[Original], earlier: RequestReader, recorded: Run
) -> Iterator[Run]:
    """A run that 0.2.0 accepted did not count its embeddings, so it has the recording's."""
    for answered, embedded in zip_longest(recording.accepted, recording.accepted_embeddings):
        reader, steps = RequestReader(earlier), []
        for request, index in answered or ():
            steps.append(Step(reader.asked(request), originals[index]))
            reader.answered(request, originals[index].reply)
        yield Run(steps, recorded.embedded if embedded is None else embedded)


def _not_weighed(playable: Playable, players: Sequence[Player]) -> tuple[NotWeighed, ...]:
    old = Counter(named(x.method, x.path) for x in playable.unread for _ in players)
    new = sum((player.unread.asked for player in players), Counter())
    return tuple(NotWeighed(name, old[name], new[name]) for name in sorted(old | new))
