"""One adapter in one mode on one workload, from set-up to its row of the result."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from statistics import median

from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import Adapter
from tare.frameworks.base_benchmark import BaseBenchmark
from tare.frameworks.costs import CACHE_VARIABLE, bytes_on_disk, server_tokens
from tare.frameworks.dimensions import (
    AT_ONCE,
    CONVERSATION,
    ONE_TURN,
    RSS,
    SDK_FLOOR,
    SDK_TURNS,
    STANDARD,
    T_TURNS,
    DimensionSpec,
    Operation,
)
from tare.frameworks.proof import script_lines
from tare.frameworks.prover import Prover
from tare.frameworks.result import Dimension, Row, SdkFloor, ServerTokens
from tare.frameworks.verdicts import log_ratios
from tare.frameworks.wire import Wire, open_wire
from tare.frameworks.workers import Assignment, Worker, WorkerFailed, usable_cpus
from tare.frameworks.workload import Mode, Workload
from tare.prices import Prices
from tare.statistics import median_interval
from tare.terminal import Progress

# V8 compiles a function only once it has run for a while. CPython needs a few runs.
WARM_SECONDS = 0.1
PYTHON_WARM_SECONDS = 0.01
# Long enough for a quick framework's median to be that of many repetitions.
BURST_SECONDS = 0.004
# How long the parallel runs may wait for the next of them, before they count as not parallel.
BARRIER_PATIENCE_SECONDS = 20
# The clocks' resolution; it keeps a ratio's logarithm finite.
SMALLEST_READING = 1e-8


class Benchmark(BaseBenchmark):
    """Takes one adapter through the rounds, and keeps its samples.

    A crash or a hang blanks the dimensions of the work that caused it, and a new process does the
    rest. A failed launch, or work that was not done as asked, ends the whole row.
    """

    def __init__(
        self,
        adapter: Adapter,
        mode: Mode,
        workload: Workload,
        specs: Sequence[DimensionSpec] = STANDARD,
        *,
        pinned: bool = False,
        all_or_nothing: bool = False,
        prices: Prices | None = None,
    ) -> None:
        """With `prices`, its row also holds what it costs besides time.

        With `all_or_nothing` any failure ends the row, as the gate needs.
        """
        super().__init__(adapter, mode, workload)
        self.specs, self._prices = specs, prices
        self._installed: int | None = None
        self._server: ServerTokens | None = None
        self.operations = list(dict.fromkeys(x.operation for x in specs if x.operation))
        # The SDK's floor cannot follow a script whose tool calls are spelt in text.
        has_floor = adapter.settings.sdk and not adapter.settings.text_protocol
        self._times_sdk = bool(prices and mode == "W" and has_floor)
        self._all_or_nothing = all_or_nothing
        self._failures: dict[str, str] = {}
        self._all_cpus = usable_cpus() if pinned else None
        self._one_cpu = {max(self._all_cpus)} if self._all_cpus else None
        self._wire: Wire | None = None
        self._trials: list[dict[str, list[float]]] = []
        self._trial: dict[str, list[float]] = defaultdict(list)
        self._idle_cpu = self._idle = 0.0
        self.repetition_seconds = 0.0

    def set_up(self, stack: ExitStack, progress: Progress) -> None:
        lines = script_lines(self.adapter.settings.text_protocol)
        if self.mode == "W":
            self._wire = stack.enter_context(open_wire(lines))
        self._prover = Prover(self.workload, lines, self._wire)
        super().set_up(stack, progress)
        stack.callback(self.end_process)

    def launch_unrecorded(self) -> None:
        """The unrecorded launch: it fills the caches, reads the versions and tries the barrier."""
        if self.status != "ok":
            return
        with self._catching_failures():
            self._start_worker()
            self._read_versions(self._worker)
            self._prover.burst(self._worker, ONE_TURN, 1)
        if self.status == "ok" and self._wire and T_TURNS in self.operations:
            with self._attempt(T_TURNS):
                self._prover.count_conversation(self._worker, self._prices)
        if self.status == "ok" and self.adapter.moved and not self.adapter.is_node:
            with self._catching_failures():
                _refuse_strays(self._worker.strays(self.adapter.moved[0]))
        if self.status == "ok" and AT_ONCE in self.operations:
            patience = min(BARRIER_PATIENCE_SECONDS, self.adapter.settings.timeout / 4)
            with self._attempt(AT_ONCE):
                self._prover.burst(self._worker, AT_ONCE, 1, patience=patience)
        self.end_process()
        if self._prices and self._program and self.status == "ok":
            self._prover.bill_cache_switch(self.adapter.settings, self._cache_worker, self._prices)
            if self._wire and not self.adapter.interpreter:
                self._installed = bytes_on_disk(self._program.root) if self._program.root else 0
            if self.adapter.settings.mcp_server:
                self._server = server_tokens(self.adapter)

    def launch(self) -> None:
        self._trial = defaultdict(list)
        with self._catching_failures():
            self._start_worker()
            self._record(None, [{"launch": self._worker.cold_start_seconds}])

    def measure_memory(self) -> None:
        """The first N-agent run, and the memory that it took."""
        if RSS not in self._failures and any(spec.name == RSS for spec in self.specs):
            with self._attempt(AT_ONCE):
                self._prover.burst(self._worker, AT_ONCE, 1)
                self._record(None, [{"peak": self._worker.peak_mib()}])

    def warm(self, operation: Operation) -> None:
        with self._attempt(operation):
            self._worker.pin(self._all_cpus)
            self.repetition_seconds = self._warm(operation)
            self._worker.pin(self._all_cpus if operation.at_once else self._one_cpu)
        if self._sdk_follows(operation):
            with self._attempt(SDK_TURNS):
                self._warm(SDK_TURNS)

    def burst(self, operation: Operation, repetitions: int) -> None:
        with self._attempt(operation):
            self._burst(operation, repetitions)
        if self._sdk_follows(operation):
            with self._attempt(SDK_TURNS):
                self._burst(SDK_TURNS, repetitions)

    def _warm(self, operation: Operation) -> float:
        """Gives the seconds that one repetition takes."""
        # One at a time, so that the time limit does not shrink as the warm-ups grow.
        done = 1 if operation == AT_ONCE and RSS in self._trial else 0  # for the memory
        for _ in range(self.workload.warmup - 1 - done):
            self._prover.burst(self._worker, operation, 1)
        seconds = WARM_SECONDS if self.adapter.is_node else PYTHON_WARM_SECONDS
        return sum(self._prover.burst(self._worker, operation, 1, seconds).readings[-1].values())

    def _burst(self, operation: Operation, repetitions: int) -> None:
        readings = self._prover.burst(self._worker, operation, repetitions, BURST_SECONDS).readings
        self._record(operation, readings[len(readings) // 2 :])

    def _sdk_follows(self, operation: Operation) -> bool:
        """Each conversation is followed by the SDK's, so that the two meet the same noise."""
        is_wanted = self._times_sdk and SDK_FLOOR.name not in self._failures
        return (
            is_wanted
            and self.status == "ok"
            and operation == T_TURNS
            and operation in self.operations
        )

    def run_alone(self) -> None:
        """Work in each round that needs the machine to itself."""

    def check_figures(self, progress: Progress) -> None:
        """Work after the last round, which needs the machine to itself."""

    def keep_trial(self) -> None:
        self._trials.append(self._trial)
        self._idle_cpu += self._worker.idle_cpu_seconds
        self._idle += self._worker.idle_seconds

    def gateway_cpu_seconds(self) -> float:
        return self._wire.gateway.cpu_seconds() if self._wire else 0.0

    def row(self) -> Row:
        proved = self.status == "ok"
        requests = self._prover.requests_per_run if proved else {}
        other_paths = self._prover.other_paths if proved else None
        names = {x.operation: x.name for x in STANDARD if x.operation}
        found = {x.name: self._dimension(x) for x in self.specs}
        return replace(
            super().row(),
            dimensions={name: dimension for name, dimension in found.items() if dimension},
            failures=dict(self._failures) if proved else {},
            gaps=self._prover.gaps if proved else (),
            sdk=self._sdk_floor(found.get(CONVERSATION)),
            model_requests={name: requests[x] for x, name in names.items() if x in requests},
            other_requests=None if other_paths is None else sum(other_paths.values()),
            other_paths=other_paths or {},
            idle_cpu_share=round(self._idle_cpu / self._idle, 4) if self._idle else 0,
            wire=self._prover.wire_figures() if proved else None,
            installed_bytes=self._installed,
            mcp_server=self._server,
        )

    def _dimension(self, spec: DimensionSpec) -> Dimension | None:
        """None if it failed in any trial: the trials that survive would flatter it."""
        bursts = [trial[spec.name] for trial in self._trials if spec.name in trial]
        if not bursts or self.status != "ok" or spec.name in self._failures:
            return None
        samples = [round(median(trial), 7) for trial in bursts]
        centre = round(median(samples), 7)
        return Dimension(spec.unit, centre, samples, bursts, interval=median_interval(samples))

    def _sdk_floor(self, conversation: Dimension | None) -> SdkFloor | None:
        package, alone = self.adapter.settings.sdk, self._dimension(SDK_FLOOR)
        if not (package and alone and conversation):
            return None
        share = math.exp(median(log_ratios(alone, conversation)))
        return SdkFloor(package, self._packages.get(package), alone, round(share, 4))

    def _record(self, operation: Operation | None, readings: list[dict[str, float]]) -> None:
        for spec in (*self.specs, SDK_FLOOR):
            if spec.operation == operation and set(spec.readings) <= set(readings[0]):
                value = median(sum(reading[x] for x in spec.readings) for reading in readings)
                scale = 1000 if spec.unit == "ms" else 1
                self._trial[spec.name].append(round(scale * max(value, SMALLEST_READING), 6))

    @contextmanager
    def _attempt(self, operation: Operation) -> Iterator[None]:
        with self._catching_failures():
            try:
                yield
            except WorkerFailed as error:
                self._give_up(operation, error)
                self._start_worker()

    def _give_up(self, operation: Operation, error: WorkerFailed) -> None:
        """Blank the operation's dimensions, or raise the error if nothing would be left to time."""
        self.operations = [x for x in self.operations if x != operation]
        if self._all_or_nothing or not self.operations:
            raise error
        lost = [x.name for x in (*self.specs, SDK_FLOOR) if x.operation == operation]
        if operation == AT_ONCE and any(x.name == RSS for x in self.specs):
            lost.append(RSS)  # which is the peak through that work
        self._failures |= dict.fromkeys(lost, str(error))

    def _start_worker(self) -> None:
        self.end_process()
        self._worker = self._process.enter_context(self._new_worker())

    def _new_worker(self, workload: Workload | None = None) -> Worker:
        assert self._program
        endpoint = self._wire.endpoint if self._wire else None
        return Worker(self._program, Assignment(workload or self.workload, endpoint))

    def _cache_worker(self) -> Worker:
        assert self._program
        assert self._wire
        assignment = Assignment(self.workload, self._wire.endpoint, switches=(CACHE_VARIABLE,))
        return Worker(self._program, assignment)


def _refuse_strays(modules: list[str]) -> None:
    if modules:
        raise InputError(
            f"the revision would not run its own {modules[0]}: the environment installs that from "
            "your work tree. Add the folder that holds it to import_paths in adapter.toml, and "
            "commit that"
        )
