"""The schedule of one round: workers launch, then take turns in short bursts."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from operator import call
from random import Random
from typing import Protocol

from tare.frameworks.dimensions import Drill
from tare.frameworks.workers import usable_cpus


@dataclass(frozen=True)
class Pace:
    bursts: int = 6
    seconds: float = 1.5
    """A worker that has spent this long on one drill's bursts sits out the rest."""
    minor: tuple[Drill, ...] = ()
    """Drills that get a third of that."""
    long_seconds: float = 0.025
    """The first repetition after a wait is slow, so a second follows, unless they are this long."""
    alike: bool = False
    """Whether the quickest worker decides that for all, so that close rivals are timed alike."""
    abreast: bool = False
    """Whether workers launch at once, each on a core. That suits a ratio, and no absolute time."""


class Runner(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def drills(self) -> list[Drill]: ...
    @property
    def repetition_seconds(self) -> float: ...
    def launch(self) -> None: ...
    def weigh(self) -> None: ...
    def warm(self, drill: Drill) -> None: ...
    def burst(self, drill: Drill, repetitions: int) -> None: ...
    def end_process(self) -> None: ...
    def run_alone(self) -> None: ...
    def keep_trial(self) -> None: ...


def on_all_cores(steps: Iterable[Callable[[], None]]) -> None:
    """These threads, unlike an executor's, do not hold up Ctrl-C."""
    with ThreadPool(len(usable_cpus() or ()) or os.cpu_count()) as pool:
        pool.map(call, steps, chunksize=1)


def run_round(
    runners: Sequence[Runner],
    order: Random,
    pace: Pace,
    clock: Callable[[], float] = time.perf_counter,
) -> None:
    def live(drill: Drill | None = None) -> list[Runner]:
        wanted = [x for x in runners if drill is None or drill in x.drills]
        return [x for x in order.sample(wanted, len(wanted)) if x.status == "ok"]

    try:
        if pace.abreast:
            on_all_cores(runner.launch for runner in live())
        else:
            for runner in live():
                runner.launch()
        on_all_cores(runner.weigh for runner in live())
        for drill in dict.fromkeys(drill for runner in runners for drill in runner.drills):
            on_all_cores(partial(runner.warm, drill) for runner in live(drill))
            quickest = min((x.repetition_seconds for x in live(drill)), default=0)
            left = dict.fromkeys(runners, pace.seconds / (3 if drill in pace.minor else 1))
            for _ in range(pace.bursts):
                for runner in live(drill):
                    if left[runner] > 0:
                        seconds = quickest if pace.alike else runner.repetition_seconds
                        start = clock()
                        runner.burst(drill, 1 if seconds > pace.long_seconds else 2)
                        left[runner] -= clock() - start
    finally:
        for runner in runners:
            runner.end_process()
    for runner in live():
        runner.run_alone()
    for runner in live():
        runner.keep_trial()
