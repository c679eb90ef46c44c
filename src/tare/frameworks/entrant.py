"""One adapter in one mode on one workload, from set-up to its row of the result."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from statistics import median

from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import Adapter
from tare.frameworks.base_entrant import BaseEntrant
from tare.frameworks.costs import CACHE_VARIABLE, bytes_on_disk, server_tokens
from tare.frameworks.dimensions import AT_ONCE, ONE_TURN, RSS, STANDARD, T_TURNS, Drill, Gauge
from tare.frameworks.proof import script_lines
from tare.frameworks.result import Dimension, Row, ServerTokens
from tare.frameworks.wire import Wire, open_wire
from tare.frameworks.witness import Witness
from tare.frameworks.workers import Assignment, Worker, usable_cpus
from tare.frameworks.workload import Mode, Workload
from tare.prices import Prices
from tare.statistics import median_interval
from tare.terminal import Progress

WARM_SECONDS = 0.1
BURST_SECONDS = 0.01
BARRIER_PATIENCE_SECONDS = 20
# The clocks' resolution; it keeps a ratio's logarithm finite.
SMALLEST_READING = 1e-8


class Entrant(BaseEntrant):
    """A fault ends only this entrant: afterwards every step does nothing."""

    def __init__(
        self,
        adapter: Adapter,
        mode: Mode,
        workload: Workload,
        gauges: Sequence[Gauge] = STANDARD,
        *,
        pinned: bool = False,
        prices: Prices | None = None,
    ) -> None:
        """With `prices`, its row also holds what it costs besides time."""
        super().__init__(adapter, mode, workload)
        self.gauges, self._prices = gauges, prices
        self._installed: int | None = None
        self._server: ServerTokens | None = None
        self.drills = list(dict.fromkeys(x.drill for x in gauges if x.drill))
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
        self._witness = Witness(self.workload, lines, self._wire)
        super().set_up(stack, progress)

    def rehearse(self) -> None:
        """The unrecorded launch: it fills the caches, reads the versions and tries the barrier."""
        if self.status != "ok":
            return
        with self._faults(), self._new_worker() as worker:
            self._read_versions(worker)
            self._witness.burst(worker, ONE_TURN, 1)
            if self._wire and T_TURNS in self.drills:
                self._witness.count_conversation(worker, self._prices)
            if self.adapter.moved and not self.adapter.is_node:
                _refuse_strays(worker.strays(self.adapter.moved[0]))
            if AT_ONCE in self.drills:
                patience = min(BARRIER_PATIENCE_SECONDS, self.adapter.settings.timeout / 4)
                self._witness.burst(worker, AT_ONCE, 1, patience=patience)
        if self._prices and self._program and self.status == "ok":
            self._witness.bill_cache_switch(self.adapter.settings, self._cache_worker, self._prices)
            if self._wire and not self.adapter.interpreter:
                self._installed = bytes_on_disk(self._program.root) if self._program.root else 0
            if self.adapter.settings.mcp_server:
                self._server = server_tokens(self.adapter)

    def launch(self) -> None:
        self._trial = defaultdict(list)
        with self._faults():
            self._worker = self._process.enter_context(self._new_worker())

    def weigh(self) -> None:
        """The first N-agent run, and the memory that it took."""
        with self._faults():
            if any(gauge.name == RSS for gauge in self.gauges):
                self._witness.burst(self._worker, AT_ONCE, 1)
            launch = {"launch": self._worker.cold_start_seconds, "peak": self._worker.peak_mib()}
            self._record(None, [launch])

    def warm(self, drill: Drill) -> None:
        with self._faults():
            self._worker.pin(self._all_cpus)
            # One at a time, so that the time limit does not shrink as the warm-ups grow.
            for _ in range(self.workload.warmup - 1):
                self._witness.burst(self._worker, drill, 1)
            last = self._witness.burst(self._worker, drill, 1, WARM_SECONDS).readings[-1]
            self.repetition_seconds = sum(last.values())
            self._worker.pin(self._all_cpus if drill.at_once else self._one_cpu)

    def burst(self, drill: Drill, repetitions: int) -> None:
        with self._faults():
            burst = self._witness.burst(self._worker, drill, repetitions, BURST_SECONDS)
            self._record(drill, burst.readings[len(burst.readings) // 2 :])

    def run_alone(self) -> None:
        """Work that needs the machine to itself."""

    def keep_trial(self) -> None:
        self._trials.append(self._trial)
        self._idle_cpu += self._worker.idle_cpu_seconds
        self._idle += self._worker.idle_seconds

    def gateway_cpu_seconds(self) -> float:
        return self._wire.gateway.cpu_seconds() if self._wire else 0.0

    def row(self) -> Row:
        proved = self.status == "ok"
        requests = self._witness.requests_per_run if proved else {}
        taken = self._trials[0] if proved and self._trials else {}
        other_paths = self._witness.other_paths if proved else None
        names = {x.drill: x.name for x in STANDARD if x.drill}
        return replace(
            super().row(),
            dimensions={x.name: self._dimension(x) for x in self.gauges if x.name in taken},
            model_requests={name: requests[x] for x, name in names.items() if x in requests},
            other_requests=None if other_paths is None else sum(other_paths.values()),
            other_paths=other_paths or {},
            idle_cpu_share=round(self._idle_cpu / self._idle, 4) if self._idle else 0,
            wire=self._witness.wire_figures() if proved else None,
            installed_bytes=self._installed,
            mcp_server=self._server,
        )

    def _dimension(self, gauge: Gauge) -> Dimension:
        bursts = [trial[gauge.name] for trial in self._trials]
        samples = [round(median(trial), 7) for trial in bursts]
        centre = round(median(samples), 7)
        return Dimension(gauge.unit, centre, samples, bursts, interval=median_interval(samples))

    def _record(self, drill: Drill | None, readings: list[dict[str, float]]) -> None:
        for gauge in (x for x in self.gauges if x.drill == drill):
            value = median(sum(reading[x] for x in gauge.readings) for reading in readings)
            scale = 1000 if gauge.unit == "ms" else 1
            self._trial[gauge.name].append(round(scale * max(value, SMALLEST_READING), 6))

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
