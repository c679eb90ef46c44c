"""Many streaming agents in one process: their delay, their memory, and where the queue begins."""

import gc
import math
import resource
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from statistics import median

import psutil
from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.dimensions import LOAD, STREAMED_TURNS, DimensionSpec, Operation, load_of
from tare.frameworks.proof import script_lines
from tare.frameworks.prover import Prover
from tare.frameworks.result import Capacity, LoadFigures, LoadLevel, Row
from tare.frameworks.streaming import MODEL_PACE, WARM_UP, StreamingBenchmark
from tare.frameworks.wire import ReplyPace
from tare.frameworks.workers import Worker, WorkerFailed, usable_cpus
from tare.frameworks.workload import Workload
from tare.prices import Prices
from tare.terminal import Progress

# Of the free memory, what the agents' child processes may be expected to take.
MEMORY_SHARE = 0.8
# A delay this long is a queue for the core, and another trial would only time that queue again.
MOST_QUEUE_SECONDS = 10
# The agents a core are checked with these multiples of them: one to hold, and one to queue.
CHECKED_MULTIPLES = (2 / 3, 3 / 2)
# Agents arrive for this many times a conversation's length, so that a queue has time to grow.
CHECK_LENGTH = 2
# At the higher multiple the last agent should wait about as long as the model takes. A quarter
# of that is still more than a pause for garbage collection.
QUEUE_SHARE = 0.25
# Two for each of 1,000 agents, with room to spare.
OPEN_FILES = 4096


class LoadBenchmark(StreamingBenchmark):
    """Each load gets a process of its own, so that no earlier peak hides its memory."""

    def __init__(
        self,
        adapter: Adapter,
        workload: Workload,
        specs: Sequence[DimensionSpec],
        prices: Prices,
        agents: int,
    ) -> None:
        super().__init__(adapter, workload, specs, prices)
        self.operations = [operation for operation in self.operations if operation != LOAD]
        self._agents = agents
        self._queued_seconds = 0.0
        self._is_possible = True
        self._gaps: list[str] = []
        self._gateway_figures: list[LoadFigures] = []
        self._checks: list[LoadLevel] = []

    def run_alone(self) -> None:
        if not self._is_possible or self._queued_seconds > MOST_QUEUE_SECONDS:
            return
        with self._catching_failures():
            try:
                with _room_for_a_crowd(), self._new_worker() as worker:
                    self._measure_load(worker)
            except WorkerFailed as error:
                self._is_possible = False
                self._give_up(LOAD, error)

    def _measure_load(self, worker: Worker) -> None:
        self._warm_client(worker)
        before = worker.peak_mib(keep_watching=True)
        if gibibytes := _excess_of_children(worker, self._agents):
            self._is_possible = False
            self._gaps.append(
                f"was not put under load: its child processes would need {gibibytes:,.0f} GiB. "
                "Try fewer agents."
            )
            return
        delay, gateway = self._run_load(worker, LOAD._replace(agents=self._agents))
        self._queued_seconds += delay
        self._gateway_figures.append(gateway)
        self._record(LOAD, [{"delay": delay, "each": (worker.peak_mib() - before) / self._agents}])

    def check_figures(self, progress: Progress) -> None:
        """Run fewer agents than a core should hold, and then more, on one core."""
        capacity = self._capacity()
        if not capacity or capacity.agents_per_core * max(CHECKED_MULTIPLES) > self._agents:
            return
        progress(f"checking how many agents of {self.adapter.name} one core holds")
        with self._catching_failures():
            try:
                with _room_for_a_crowd(), self._new_worker() as worker:
                    self._checks = list(self._check_levels(worker, capacity))
            except WorkerFailed as error:
                self._failures["agents-per-core check"] = str(error)

    def _check_levels(self, worker: Worker, capacity: Capacity) -> Iterator[LoadLevel]:
        if cpus := usable_cpus():
            worker.pin({max(cpus)})
        self._warm_client(worker)
        worker.peak_mib()  # ends the sampling of children, which would take from the other core
        model_seconds = MODEL_PACE.seconds(self.workload.T)
        own_seconds = model_seconds / capacity.agents_per_core
        for multiple in CHECKED_MULTIPLES:
            at_once = capacity.agents_per_core * multiple
            arrivals = math.ceil(at_once * CHECK_LENGTH)
            if _excess_of_children(worker, arrivals):
                return
            delay, _ = self._run_load(worker, load_of(arrivals, arrivals / at_once * model_seconds))
            queued = delay > own_seconds + QUEUE_SHARE * model_seconds
            yield LoadLevel(round(at_once, 1), round(1000 * max(delay, 0), 1), queued)

    def row(self) -> Row:
        row = super().row()
        if row.status != "ok":
            return row
        gateway = None
        if figures := self._gateway_figures:
            late = round(median(x.gateway_late_ms for x in figures), 3)
            gateway = LoadFigures(late, round(median(x.gateway_cpu_share for x in figures), 3))
        capacity = row.capacity and replace(row.capacity, checks=tuple(self._checks))
        return replace(row, gaps=(*self._gaps, *row.gaps), load=gateway, capacity=capacity)

    def _warm_client(self, worker: Worker) -> None:
        """This also builds a shared client, and whatever that builds on its first use."""
        for _ in range(max(1, self.workload.warmup)):
            self._stream(worker, STREAMED_TURNS, WARM_UP)

    def _run_load(self, worker: Worker, load: Operation) -> tuple[float, LoadFigures]:
        """The seconds added to a conversation, and how the gateway bore that load."""
        lines = script_lines(self.adapter.settings.text_protocol)
        prover = Prover(self.workload, lines, self._wire)
        if not self.adapter.settings.shares_client:
            # Many clients are built only on their first use, which must not be the timed one.
            prover.burst(worker, load._replace(arguments=(0,)), 1, pace=ReplyPace(chunks=1))
        cpu = self.gateway_cpu_seconds()
        burst = prover.burst(worker, load, 1, pace=MODEL_PACE)
        self._prove(prover, burst, load, MODEL_PACE)
        late = _tail([exchange.late_seconds for run in prover.runs for exchange in run])
        busy = (self.gateway_cpu_seconds() - cpu) / burst.readings[0]["run"]
        delay = _tail([x.seconds for x in burst.heard]) - MODEL_PACE.seconds(self.workload.T)
        return delay, LoadFigures(1000 * late, busy)


def _excess_of_children(worker: Worker, agents: int) -> float:
    """The GiB that so many agents' child processes would take, if that is too much. Otherwise 0."""
    needed = worker.memory.children_bytes * agents
    return needed / 2**30 if needed > MEMORY_SHARE * psutil.virtual_memory().available else 0


def _tail(values: list[float]) -> float:
    """The 99th percentile, by nearest rank."""
    return sorted(values)[math.ceil(0.99 * len(values)) - 1]


@contextmanager
def _room_for_a_crowd() -> Iterator[None]:
    """Enough sockets, which macOS does not give, and no collection to stall the gateway."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
