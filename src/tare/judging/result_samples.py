"""Samples of tool results. One pass over the files serves every saver's."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from tare.errors import SetupError
from tare.judging.assessment import SaverAssessment
from tare.judging.bounds import RemovableShares
from tare.judging.costs import ResultCost, Stretch
from tare.judging.hooks import CheckedResult, HookChain, SaverHook
from tare.judging.outcomes import ResultOutcome
from tare.judging.result_replay import UncountedResult
from tare.judging.sampling import sample
from tare.judging.stack_member import StackMember
from tare.judging.texts import StretchText, read_texts
from tare.terminal import Progress, advance

_MAX_WAITING = 12
"""At most this many stretches' text is held in memory while the savers catch up."""
_MAX_THREADS = 8
"""Each thread runs a saver's program, so this bounds the processes on a large machine."""
_RETRY_WEIGHT = 0.25
"""A result's chance to be sampled counts this share of a retry's cost beside its own.

A short result costs little, but its miss does not, so it must have a chance too.
"""

_Population = Sequence[tuple[Stretch, ResultCost]]
_Picks = dict[Stretch, list[tuple[ResultCost, float]]]
_Hooks = dict[tuple[StackMember, str], SaverHook]


class BoundSample:
    """A sample that finds the most that an optional tool could save. It starts no program."""

    def __init__(self, assessment: SaverAssessment, size: int) -> None:
        self.assessment = assessment
        self.picks = _pick([assessment.results], size, lambda result: result.cost)

    def work(self, stretch: Stretch, text: StretchText | None) -> None:
        bounds, role = RemovableShares(text) if text else None, self.assessment.saver.role
        for result, scale in self.picks.get(stretch, ()):
            share = bounds.removable(role, stretch.place_of(result)) if bounds else 1.0
            self.assessment.removable.append((share * result.cost, scale))


class ReplaySample:
    """A sample that goes through the savers, as installed or with optional tools always called."""

    def __init__(
        self, assessment: SaverAssessment, size: int, *, always_called: bool = False
    ) -> None:
        self.assessment, self._always_called = assessment, always_called
        # Drawn by kind, a stack's shell results are those that its rewriter got, and web pages,
        # which are few, are not passed over.
        kinds = defaultdict(list)
        for stretch, result in assessment.results:
            kinds[None if always_called else result.text_cost.source.kind].append((stretch, result))
        self.picks = _pick(kinds.values(), size, lambda x: x.cost + _RETRY_WEIGHT * x.retry)
        strategies = max((x.saver.strategies for x in assessment.members), key=len)
        self._done: dict[str, list[CheckedResult]] = {strategy: [] for strategy in strategies}

    @property
    def is_stateless(self) -> bool:
        """Whether its results may come in any order. A sandbox remembers what it was given."""
        return len(self.assessment.members) == 1 and self.assessment.saver.role == "rewriter"

    def work(
        self, stretch: Stretch, text: StretchText | None, hooks: _Hooks, stop: threading.Event
    ) -> None:
        for strategy, done in self._done.items():
            chain = self._chain(strategy, text, hooks) if text else None
            for result, scale in self.picks[stretch]:
                if self.assessment.fault or stop.is_set():
                    return
                if chain is None:
                    done.append(
                        CheckedResult(UncountedResult(ResultOutcome(result, "unread"), scale))
                    )
                    continue
                with suppress(SetupError):  # it is noted on the saver that broke
                    done.append(chain.check(result, scale))

    def finish(self) -> None:
        """Counts tokens, and fills in the assessment. End the savers first, to save memory."""
        draws = {strategy: [x.draw() for x in done] for strategy, done in self._done.items()}
        if self._always_called:
            self.assessment.always_called.update(draws)
        else:
            self.assessment.draws.update(draws)

    def _chain(self, strategy: str, text: StretchText, hooks: _Hooks) -> HookChain:
        savers = []
        for member in self.assessment.members:
            own = strategy if strategy in member.saver.strategies else member.saver.strategies[0]
            if member.driver:  # one with nothing in reach is never started
                savers.append(hooks.setdefault((member, own), SaverHook(member, own, text)))
        return HookChain(savers, text, always_called=self._always_called)


def run_samples(samples: Sequence[BoundSample | ReplaySample], progress: Progress) -> None:
    """Reads the sampled stretches once for all samples. Each `ReplaySample` must then `finish`."""
    replays = [x for x in samples if isinstance(x, ReplaySample)]
    stretches = list(dict.fromkeys(stretch for x in samples for stretch in x.picks))
    names = dict.fromkeys(x.assessment.saver.name for x in samples if x.picks)
    stage = f"replaying recorded results for {', '.join(names)}"
    stop, waiting = threading.Event(), deque[list[Future[None]]]()

    def after(
        jobs: list[Future[None]], stretch: Stretch, text: StretchText | None, hooks: _Hooks
    ) -> None:
        """Runs the ordered samples after the rewriters', whose answers a stack then reuses."""
        wait(jobs)
        for replay in replays:
            if stretch in replay.picks and not replay.is_stateless:
                replay.work(stretch, text, hooks, stop)

    threads = min(_MAX_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as any_order, ThreadPoolExecutor(1) as in_order:
        try:
            for done, (stretch, text) in enumerate(read_texts(stretches)):
                progress(advance(stage, done, len(stretches)))
                hooks: _Hooks = {}
                jobs = [
                    any_order.submit(x.work, stretch, text, hooks, stop)
                    for x in replays
                    if stretch in x.picks and x.is_stateless
                ]
                waiting.append([*jobs, in_order.submit(after, jobs, stretch, text, hooks)])
                for bound in (x for x in samples if isinstance(x, BoundSample)):
                    bound.work(stretch, text)
                _wait_until(waiting, _MAX_WAITING)
            _wait_until(waiting, 0)
        finally:
            stop.set()


def _wait_until(waiting: deque[list[Future[None]]], left: int) -> None:
    while len(waiting) > left:
        for job in waiting.popleft():
            job.result()


def _pick(
    populations: Iterable[_Population], size: int, weight: Callable[[ResultCost], float]
) -> _Picks:
    picks: _Picks = {}
    for population in populations:
        for index, scale in sample([weight(result) for _, result in population], size):
            stretch, result = population[index]
            picks.setdefault(stretch, []).append((result, scale))
    return picks
