"""The schedule of one round: workers launch alone, then take turns in short bursts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from tare.frameworks.dimensions import Drill


class Runner(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def drills(self) -> list[Drill]: ...
    def launch(self) -> None: ...
    def warm(self, drill: Drill) -> None: ...
    def burst(self, drill: Drill) -> None: ...
    def end_process(self) -> None: ...
    def run_alone(self) -> None: ...
    def keep_trial(self) -> None: ...


@dataclass(frozen=True)
class Pace:
    bursts: int = 6
    seconds: float = 1.5
    """A worker that has spent this long on one drill's bursts sits out the rest."""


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
        for runner in live():
            runner.launch()
        for drill in dict.fromkeys(drill for runner in runners for drill in runner.drills):
            for runner in live(drill):
                runner.warm(drill)
            spent = dict.fromkeys(runners, 0.0)
            for _ in range(pace.bursts):
                for runner in live(drill):
                    if spent[runner] < pace.seconds:
                        start = clock()
                        runner.burst(drill)
                        spent[runner] += clock() - start
    finally:
        for runner in runners:
            runner.end_process()
    for runner in live():
        runner.run_alone()
    for runner in live():
        runner.keep_trial()
