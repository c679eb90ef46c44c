"""Mode W with a model that paces its replies: one stream, and many agents under load."""

import gc
import math
import resource
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from statistics import median

import psutil
from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.dimensions import LOAD, STREAM, Drill, Gauge
from tare.frameworks.entrant import Entrant
from tare.frameworks.proof import Disproved, prove_chunks, script_lines
from tare.frameworks.result import Dimension, LoadFigures, Row
from tare.frameworks.wire import Tempo, lane_of
from tare.frameworks.witness import Witness
from tare.frameworks.workers import Burst, Worker
from tare.frameworks.workload import Workload
from tare.prices import Prices

# Twenty times a model's pace, and still slow enough for most clients to take each chunk alone.
LONG_REPLY = Tempo(500, 0.01, 0.001)
SHORT_REPLY = LONG_REPLY._replace(chunks=1)
LOAD_REPLY = Tempo(50, 0.3, 0.02)
WARM_UP = Tempo(200)
MEMORY_SHARE = 0.8


class StreamingEntrant(Entrant):
    def __init__(
        self,
        adapter: Adapter,
        workload: Workload,
        gauges: Sequence[Gauge],
        load: int | None,
        prices: Prices,
    ) -> None:
        super().__init__(adapter, "W", workload, gauges, prices=prices)
        self.drills = [drill for drill in self.drills if drill != LOAD]
        self._load = load
        self._streams = True
        self._too_large: str | None = None
        self._gateway_under_load: list[tuple[float, float]] = []

    def _read_versions(self, worker: Worker) -> None:
        super()._read_versions(worker)
        self._streams = worker.can_stream()
        self.drills = [drill for drill in self.drills if self._streams or drill != STREAM]

    def warm(self, drill: Drill) -> None:
        if drill != STREAM:
            return super().warm(drill)
        with self._faults():
            self._warm_stream(self._worker)

    def burst(self, drill: Drill, repetitions: int) -> None:
        if drill != STREAM:
            return super().burst(drill, repetitions)
        with self._faults():
            short, _ = self._stream(self._worker, SHORT_REPLY)
            long, first = self._stream(self._worker, LONG_REPLY)
            each = (long - short) / (LONG_REPLY.chunks - 1)
            self._record(STREAM, [{"chunk": each, "first": first}])

    def run_alone(self) -> None:
        """The load gets a process of its own, so that no earlier peak hides its memory."""
        if not self._load or self._too_large:
            return
        crowd = replace(self.workload, N=self._load)
        with self._faults(), _room_for_a_crowd(), self._new_worker(crowd) as worker:
            self._warm_stream(worker)
            before = worker.peak_mib(keep_watching=True)
            needed = worker.memory.children_bytes * crowd.N
            if needed > MEMORY_SHARE * psutil.virtual_memory().available:
                self._too_large = (
                    f"was not put under load: its child processes would need {needed / 2**30:,.0f} "
                    "GiB. Try fewer agents."
                )
                return
            delay = self._under_load(worker, crowd)
            self._record(LOAD, [{"delay": delay, "each": (worker.peak_mib() - before) / crowd.N}])

    def row(self) -> Row:
        row, gaps = super().row(), [self._too_large] if self._too_large else []
        if row.status != "ok":
            return row
        if not self._streams:
            why = self.adapter.settings.no_streaming or "its adapter has no build_streaming"
            whole = " Under load it got whole replies, so it is unranked there." * bool(self._load)
            gaps.append(f"does not stream: {why.rstrip('.')}.{whole}")
        borne = [round(median(x), 3) for x in zip(*self._gateway_under_load, strict=True)]
        return replace(row, gaps=tuple(gaps), load=LoadFigures(*borne) if borne else None)

    def _dimension(self, gauge: Gauge) -> Dimension:
        return replace(super()._dimension(gauge), ranked=self._streams or gauge.drill != LOAD)

    def _warm_stream(self, worker: Worker) -> None:
        for _ in range(max(1, self.workload.warmup)):
            self._stream(worker, WARM_UP)

    def _stream(self, worker: Worker, tempo: Tempo) -> tuple[float, float]:
        """The tree's CPU seconds in one turn, and the first chunk's way to the caller."""
        children = worker.children_cpu_seconds()
        burst = self._witness.burst(worker, STREAM, 1, tempo=tempo)
        cpu = burst.readings[0]["cpu"] + worker.children_cpu_seconds() - children
        return cpu, self._prove(self._witness, burst, STREAM, tempo)

    def _under_load(self, worker: Worker, crowd: Workload) -> float:
        witness = Witness(crowd, script_lines(self.adapter.settings.text_protocol), self._wire)
        cpu = self.gateway_cpu_seconds()
        burst = witness.burst(worker, LOAD, 1, tempo=LOAD_REPLY)
        self._prove(witness, burst, LOAD, LOAD_REPLY)
        late = _tail([exchange.late_seconds for run in witness.runs for exchange in run])
        busy = (self.gateway_cpu_seconds() - cpu) / burst.readings[0]["run"]
        self._gateway_under_load.append((1000 * late, busy))
        return _tail([x.seconds for x in burst.heard]) - LOAD_REPLY.seconds(crowd.T)

    def _prove(self, witness: Witness, burst: Burst, drill: Drill, tempo: Tempo) -> float:
        """Every chunk of every conversation. Gives the last agent's wait for its first."""
        closings = {lane_of(x.request): x for run in witness.runs for x in run if x.reply.pacing}
        wait = 0.0
        for index, heard in enumerate(burst.heard):
            if not (closing := closings.get(lane := f"{drill.name}{index}")):
                raise Disproved("an agent did not use its own endpoint's api_key")
            if self._streams and not closing.request.stream:
                raise Disproved("build_streaming did not ask the model for a stream")
            if self._streams:
                wait = prove_chunks(heard.chunks, tempo.words(lane)) - closing.first_chunk_at
        return wait


def _tail(values: list[float]) -> float:
    """The 99th percentile, by nearest rank."""
    return sorted(values)[math.ceil(0.99 * len(values)) - 1]


@contextmanager
def _room_for_a_crowd() -> Iterator[None]:
    """Enough sockets, which macOS does not give, and no collection to stall the gateway."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 4096 if hard == resource.RLIM_INFINITY else min(4096, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
