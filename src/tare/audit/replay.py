"""rtk's estimate: recorded output through the real `rtk pipe`. No recorded command is run."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

from tare import counting, processes
from tare.audit.breakdown import Tally
from tare.audit.readers import with_text
from tare.audit.result import Coverage, Replay
from tare.audit.rtk_filters import choose_filter
from tare.audit.standing import started
from tare.conversation import Conversation
from tare.conversation.attribution import FRAME_BYTES, USUAL_BYTES, Charge
from tare.savers import Rewriter, Saver
from tare.terminal import Progress

SAMPLE_SIZE = 1000
_TIME_LIMIT_SECONDS = 20
_PROGRESS_STEP = 200
_REWRITES, _LEAVES = (0, 3), (1, 2)


class ShellResult(NamedTuple):
    conversation: Conversation
    charge: Charge
    place: int


def replay(
    saver: Saver,
    results: Sequence[ShellResult],
    weight: Callable[[Charge], float],
    progress: Progress,
) -> Replay:
    """Raises `SetupError`."""
    chosen = list(sample([weight(result.charge) for result in results], SAMPLE_SIZE))
    outcomes: defaultdict[str, Tally] = defaultdict(Tally)
    saved = Tally()
    with started(saver, progress) as driver:
        assert isinstance(driver, Rewriter)
        rtk = _Rtk(driver)
        pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
        try:
            tried = pool.map(rtk.try_on, [results[index] for index, _ in chosen])
            for done, (index, scale) in enumerate(chosen):
                if done % _PROGRESS_STEP == 0:
                    progress(f"replaying output through rtk: {done} of {len(chosen)} results")
                outcome, share = next(tried)
                outcomes[outcome].add(results[index].charge, scale)
                saved.add(results[index].charge, scale * share)
        finally:
            pool.shutdown(cancel_futures=True)

    def coverage(outcome: str) -> Coverage:
        return Coverage(results=outcomes[outcome].count, carried=outcomes[outcome].amount())

    return Replay(
        version=driver.version,
        origin=driver.origin,
        shell_results=len(results),
        replayed=coverage("replayed"),
        not_replayable=coverage("not replayable"),
        left_alone=coverage("left alone"),
        unchecked=coverage("unchecked"),
        saved=saved.amount(),
    )


def sample(weights: Sequence[float], size: int) -> Iterator[tuple[int, float]]:
    """Indices chosen in proportion to weight, each with how many like it it stands for.

    Systematic sampling in order of weight: the heaviest are all taken, and a rerun agrees.
    """
    order = sorted(range(len(weights)), key=weights.__getitem__, reverse=True)
    left, certain = sum(weights), 0
    for index in order:
        slots = size - certain
        if len(order) > size and (weights[index] * slots <= left or not weights[index]):
            break
        yield index, 1.0
        left -= weights[index]
        certain += 1
    stride = left / max(1, size - certain)
    position = stride / 2
    for index in order[certain:]:
        position -= weights[index]
        if position < 0 < weights[index]:
            position += stride
            yield index, stride / weights[index]


class _Rtk:
    def __init__(self, driver: Rewriter) -> None:
        self._site = driver.site
        self._count = counting.tokenizer().count
        self._texts: dict[int, Conversation | None] = {}
        self._rewrite = cache(lambda command: self._run("rewrite", command))

    def _run(self, *arguments: str, text: str = "") -> processes.Finished:
        site = self._site
        assert site.program
        return processes.run(
            [site.program, *arguments],
            env=site.env,
            cwd=site.scratch,
            timeout=_TIME_LIMIT_SECONDS,
            stdin=text.encode(),
        )

    def try_on(self, result: ShellResult) -> tuple[str, float]:
        """The outcome, and the share of the result's tokens that rtk takes off."""
        if id(result.conversation) not in self._texts:
            self._texts[id(result.conversation)] = with_text(result.conversation)
        whole = self._texts[id(result.conversation)]
        part = whole and whole.requests[result.charge.at].added[result.place]
        recording = part.use if part and part.use and 0 < len(part.use.command) <= 1000 else None
        if recording is None or "\0" in recording.command or recording.command.startswith("-"):
            return "unchecked", 0
        rewritten = self._rewrite(recording.command)
        if rewritten.exit_code not in _REWRITES:
            return "left alone" if rewritten.exit_code in _LEAVES else "unchecked", 0
        assert part
        seen, output = part.text or "", part.output or ""
        name = choose_filter(rewritten.stdout.strip(), output)
        piped = self._run("pipe", "-f", name, text=output) if name else None
        if piped is None or not piped.ok or not piped.stdout.strip():
            return "not replayable", 0
        removed = self._count(output.strip()) - self._count(piped.stdout.strip())
        return "replayed", removed / (self._count(seen) + FRAME_BYTES / USUAL_BYTES)
