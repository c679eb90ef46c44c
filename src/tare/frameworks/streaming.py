"""Mode W with a model that paces its replies: what one stream costs its reader."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.benchmark import Benchmark
from tare.frameworks.dimensions import (
    LOAD,
    STREAM,
    STREAMED_CPU,
    STREAMED_TURNS,
    DimensionSpec,
    Operation,
)
from tare.frameworks.proof import Disproved, prove_chunks
from tare.frameworks.prover import Prover
from tare.frameworks.result import Capacity, Dimension, Row
from tare.frameworks.wire import ReplyPace, agent_name_of
from tare.frameworks.workers import Burst, Worker
from tare.frameworks.workload import Workload
from tare.prices import Prices

# About a quick model's pace: the first chunk after 300 ms, and then 50 a second.
MODEL_PACE = ReplyPace(chunks=50, first_seconds=0.3, gap_seconds=0.02)
# The same chunks, sooner. Waiting costs no CPU, so only the benchmark's own time is saved.
HURRIED_PACE = MODEL_PACE._replace(first_seconds=0.005, gap_seconds=0.002)
# Twenty times a model's pace, and still slow enough for most clients to take each chunk alone.
LONG_REPLY = ReplyPace(chunks=500, first_seconds=0.01, gap_seconds=0.001)
SHORT_REPLY = LONG_REPLY._replace(chunks=1)
WARM_UP = ReplyPace(chunks=200)


class StreamingBenchmark(Benchmark):
    """Adds the CPU that streamed replies take, and from it the agents that one core holds."""

    def __init__(
        self, adapter: Adapter, workload: Workload, specs: Sequence[DimensionSpec], prices: Prices
    ) -> None:
        super().__init__(adapter, "W", workload, specs, prices=prices)
        self._streams = True

    def _read_versions(self, worker: Worker) -> None:
        super()._read_versions(worker)
        self._streams = worker.can_stream()
        self.operations = [
            operation for operation in self.operations if self._streams or operation != STREAM
        ]

    def _warm(self, operation: Operation) -> float:
        if not operation.streams:
            return super()._warm(operation)
        for _ in range(max(1, self.workload.warmup)):
            cpu, _ = self._stream(self._worker, operation, WARM_UP)
        return cpu

    def _burst(self, operation: Operation, repetitions: int) -> None:
        if operation == STREAM:
            short, _ = self._stream(self._worker, operation, SHORT_REPLY)
            long, first = self._stream(self._worker, operation, LONG_REPLY)
            each = (long - short) / (LONG_REPLY.chunks - 1)
            self._record(operation, [{"chunk": each, "first": first}])
        elif operation == STREAMED_TURNS:
            cpu, _ = self._stream(self._worker, operation, HURRIED_PACE)
            self._record(operation, [{"cpu": cpu}])
        else:
            super()._burst(operation, repetitions)

    def row(self) -> Row:
        row = super().row()
        if row.status != "ok":
            return row
        gaps = list(row.gaps)
        if not self._streams:
            why = self.adapter.settings.no_streaming or "its adapter has no build_streaming"
            gaps.append(f"does not stream: {why.rstrip('.')}.")
        return replace(row, gaps=tuple(gaps), capacity=self._capacity())

    def _capacity(self) -> Capacity | None:
        if not (cpu := self._dimension(STREAMED_CPU)):
            return None
        agents = MODEL_PACE.seconds(self.workload.T) / (cpu.median / 1000)
        return Capacity(round(agents, 2), self.adapter.settings.shares_client)

    def _dimension(self, spec: DimensionSpec) -> Dimension | None:
        """Whole replies are less work than streamed ones, so they are not ranked."""
        found = super()._dimension(spec)
        got_whole_replies = not self._streams and spec.operation in (STREAMED_TURNS, LOAD)
        return found and replace(found, ranked=not got_whole_replies)

    def _stream(self, worker: Worker, operation: Operation, pace: ReplyPace) -> tuple[float, float]:
        """The process tree's CPU seconds in one run, and the first chunk's way to the caller."""
        children = worker.children_cpu_seconds()
        burst = self._prover.burst(worker, operation, 1, pace=pace)
        cpu = burst.readings[0]["cpu"] + worker.children_cpu_seconds() - children
        return cpu, self._prove(self._prover, burst, operation, pace)

    def _prove(self, prover: Prover, burst: Burst, operation: Operation, pace: ReplyPace) -> float:
        """Every chunk of every conversation. Gives the last agent's wait for its first."""
        closings = {
            agent_name_of(x.request): x for run in prover.runs for x in run if x.reply.pacing
        }
        wait = 0.0
        for index, heard in enumerate(burst.heard):
            if not (closing := closings.get(agent_name := f"{operation.name}{index}")):
                raise Disproved("an agent did not use its own endpoint's api_key, or its own tools")
            if self._streams and not closing.request.stream:
                raise Disproved("build_streaming did not ask the model for a stream")
            if self._streams:
                wait = prove_chunks(heard.chunks, pace.words(agent_name)) - closing.first_chunk_at
        return wait
