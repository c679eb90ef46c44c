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

from tare.frameworks.dimensions import Operation
from tare.frameworks.workers import usable_cpus


@dataclass(frozen=True)
class Schedule:
    """How much timing a round does."""

    bursts: int = 8
    seconds: float = 0.25
    """A worker that has spent this long on one operation's bursts sits out the rest. With a tenth
    of a second, the intervals are half as wide again (benchmarks/speed/frameworks.py)."""
    minor: tuple[Operation, ...] = ()
    """Operations that get a third of that."""
    long_seconds: float = 0.025
    """The first repetition after a wait is slow, so a second follows, unless they are this long."""
    alike: bool = False
    """Whether the quickest worker decides that for all, so that close rivals are timed alike."""
    abreast: bool = False
    """Whether workers launch at once, each on a core. That suits a ratio, and no absolute time."""


class Runner(Protocol):
    """What a round needs of a benchmark."""

    @property
    def status(self) -> str: ...
    @property
    def operations(self) -> list[Operation]: ...
    @property
    def repetition_seconds(self) -> float: ...
    def launch(self) -> None: ...
    def measure_memory(self) -> None: ...
    def warm(self, operation: Operation) -> None: ...
    def burst(self, operation: Operation, repetitions: int) -> None: ...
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
    schedule: Schedule,
    clock: Callable[[], float] = time.perf_counter,
) -> None:
    def live(operation: Operation | None = None) -> list[Runner]:
        wanted = [x for x in runners if operation is None or operation in x.operations]
        return [x for x in order.sample(wanted, len(wanted)) if x.status == "ok"]

    try:
        if schedule.abreast:
            on_all_cores(runner.launch for runner in live())
        else:
            for runner in live():
                runner.launch()
        on_all_cores(runner.measure_memory for runner in live())
        for operation in dict.fromkeys(
            operation for runner in runners for operation in runner.operations
        ):
            on_all_cores(partial(runner.warm, operation) for runner in live(operation))
            quickest = min((x.repetition_seconds for x in live(operation)), default=0)
            left = dict.fromkeys(
                runners, schedule.seconds / (3 if operation in schedule.minor else 1)
            )
            for _ in range(schedule.bursts):
                for runner in live(operation):
                    if left[runner] > 0:
                        seconds = quickest if schedule.alike else runner.repetition_seconds
                        start = clock()
                        runner.burst(operation, 1 if seconds > schedule.long_seconds else 2)
                        left[runner] -= clock() - start
    finally:
        for runner in runners:
            runner.end_process()
    for runner in live():
        runner.run_alone()
    for runner in live():
        runner.keep_trial()
