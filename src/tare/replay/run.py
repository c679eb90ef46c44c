"""A replay, from a recording and a command to a result."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from tare import gateway
from tare.counting import tokenizer
from tare.errors import InputError
from tare.gateway.command import run_command
from tare.gateway.recording import Recording, append_run, read_recording
from tare.prices import Prices
from tare.replay import divergence
from tare.replay.counting import Scales
from tare.replay.matching import without_retried
from tare.replay.player import Player, named
from tare.replay.record import no_request
from tare.replay.result import Divergence, NotWeighed, ReplayResult
from tare.replay.steps import Keeper, Original, Step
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
    prices: Path | None = None,
    stdout_to_stderr: bool = False,
    progress: Progress = quiet,
) -> ReplayResult:
    """All input is checked before the command starts, since its tools really run."""
    _check(path, command, threshold, runs, accept)
    scales, keeper = Scales(tokenizer(), Prices.load(prices)), Keeper()
    recording = read_recording(path)
    if not recording.exchanges:
        raise InputError(f"{path}: holds no request to a model; make another with `tare record`")
    if not any(exchange.reply for exchange in recording.exchanges):
        raise InputError(f"{path}: every request in it failed; make the app work, and record again")
    if recording.is_cut:
        progress(Lasting(f"warning: {path} was cut short; it is replayed up to the cut"))
    originals = list(_originals(recording, keeper, scales))
    playable = without_retried(originals)

    players: list[Player] = []
    signs: list[Divergence] = []
    while len(players) < runs and not signs:
        if runs > 1:
            progress(Lasting(f"run {len(players) + 1} of {runs}"))
        players.append(player := Player(playable, recording.others, keeper, keep_requests=accept))
        with gateway.serve(player.answer, others=player.answer_other, private=True) as to:
            status = run_command(
                command, to.url, dummy_keys=True, stdout_to_stderr=stdout_to_stderr
            )
            to.take()  # raises what the player raised
        if player.steps:
            signs += divergence.of_run(playable, player.steps, player.unanswered)
            signs += divergence.of_ending(
                recording.status, status, len(player.steps) > len(playable)
            )
        else:
            signs.append(Divergence("no-request", str(no_request(command, status, player.others))))

    accepted = [list(_steps(run, originals, keeper)) for run in recording.accepted]
    old = islice(cycle(accepted or [[Step(x.asked, x) for x in playable]]), len(players))
    result = replace(
        judge(list(old), [x.steps for x in players], signs, scales, threshold),
        recording=path.name,
        against_accepted=bool(accepted),
        not_weighed=_not_weighed(recording, players),
    )
    if accept and result.verdict != "diverged":
        append_run(path, [player.answered for player in players])
        return replace(result, accepted=True)
    return result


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


def _originals(recording: Recording, keeper: Keeper, scales: Scales) -> Iterator[Original]:
    for index, exchange in enumerate(recording.exchanges):
        request, reply = exchange.request, exchange.reply
        output = 0
        if reply:
            output = reply.usage.output if reply.usage else sum(map(scales.tokens, reply.pieces))
        yield Original(index, keeper.asked(request), exchange.raw, reply, output)
        keeper.answered(request, reply)


def _steps(
    answered: Iterable[tuple[gateway.ModelRequest, int]],
    originals: Sequence[Original],
    keeper: Keeper,
) -> Iterator[Step]:
    for request, index in answered:
        yield Step(keeper.asked(request), originals[index])
        keeper.answered(request, originals[index].reply)


def _not_weighed(recording: Recording, players: Sequence[Player]) -> tuple[NotWeighed, ...]:
    old = Counter(named(x.method, x.path) for x in recording.others for _ in players)
    new = sum((player.others for player in players), Counter())
    return tuple(NotWeighed(name, old[name], new[name]) for name in sorted(old | new))
