"""One adapter in Mode B, from set-up to its row of the result."""

import dataclasses
from collections import Counter
from statistics import median

from msgspec.structs import replace

from tare.conversation import Usage
from tare.frameworks.adapter import Adapter
from tare.frameworks.base_benchmark import BaseBenchmark
from tare.frameworks.dimensions import CONVERSATION, T_TURNS
from tare.frameworks.live.proof import QUOTED_CHARACTERS, ModelStrayed, first_stray, prove
from tare.frameworks.live.relay import PinnedRelay, Pins, Relayed
from tare.frameworks.live.result import LIVE_DIMENSIONS, LiveFigures
from tare.frameworks.live.samples import sample
from tare.frameworks.live.settings import task
from tare.frameworks.proof import script_lines
from tare.frameworks.result import Dimension, Row
from tare.frameworks.wire import ScriptedModel
from tare.frameworks.workers import Assignment, Burst, Endpoint, Worker, WorkerFailed
from tare.frameworks.workload import Workload, fixture

SECONDS_A_REQUEST = 30
"""Added to the adapter's time limit, for the model and the relay's waits."""


class LiveBenchmark(BaseBenchmark):
    """A fault ends this benchmark. Its earlier samples stay, unless its work was disproved."""

    def __init__(
        self, adapter: Adapter, workload: Workload, relay: PinnedRelay, pins: Pins
    ) -> None:
        limit = adapter.settings.timeout + SECONDS_A_REQUEST * (workload.T + 1)
        settings = replace(adapter.settings, timeout=limit)
        super().__init__(dataclasses.replace(adapter, settings=settings), "B", workload)
        self._relay = relay
        endpoint = Endpoint(relay.url, relay.key, pins.model, pins.max_tokens, pins.temperature)
        self._assignment = Assignment(workload, endpoint, fixture(1), task(workload.T))
        self.run_stopped: str | None = None
        """A fault that this benchmark met, and that any other would meet."""
        self.relayed: list[Relayed] = []
        self._samples: list[dict[str, float]] = []
        self._requests = 0

    def trial(self) -> None:
        """A fresh process: free warm-ups against the script, then one paid conversation."""
        assert self._program
        with self._catching_failures(), Worker(self._program, self._assignment) as worker:
            self._read_versions(worker)
            worker.peak_mib()  # ends the sampling of memory, which would disturb the timing
            lines = script_lines(self.adapter.settings.text_protocol)
            with self._relay.scripted(ScriptedModel(lines)):
                for _ in range(self.workload.warmup):
                    worker.burst(T_TURNS)
            self._converse(worker)

    def _converse(self, worker: Worker) -> None:
        turns, protocol = self.workload.T, self.adapter.settings.text_protocol
        # Room for a second request a turn and a few asides, but not for a loop without end.
        self._relay.allow(allowed := 2 * turns + 4)
        burst: Burst | WorkerFailed
        try:
            burst = worker.burst(T_TURNS)
        except WorkerFailed as error:
            burst = error
        finally:
            relayed, fault = self._relay.take()
            self.relayed += relayed
        if fault:  # the cause of whatever the framework then raised, or swallowed
            burst = WorkerFailed(fault.reason)
            if fault.ends_run:
                self.run_stopped = fault.reason
                raise burst
        if isinstance(burst, WorkerFailed):
            if stray := first_stray(relayed, turns, protocol):
                raise ModelStrayed(stray)
            if protocol and relayed and (not fault or len(relayed) == allowed):
                # Only the framework can tell whether a reply kept to its protocol.
                last = relayed[-1].answer.reply
                said = str(last.text or [call.arguments for call in last.calls])[:QUOTED_CHARACTERS]
                raise WorkerFailed(f"{burst}; the cause may be the model, which said {said!r}")
            raise burst
        inputs = [given for _, given in burst.runs[0].tool_calls]
        askers = prove(relayed, inputs, turns, protocol)
        self._samples.append(sample(relayed, askers, burst.tool_times, burst.readings[0]["run"]))
        self._requests = len(relayed)

    def stop(self, reason: str) -> None:
        if self.status == "ok" and len(self._samples) < self.workload.trials:
            self.status, self.reason = "failed", reason

    def row(self) -> Row:
        samples = [] if self.status == "invalid" else self._samples
        return replace(
            super().row(),
            dimensions={
                info.name: _dimension(info.unit, [x[info.name] for x in samples])
                for info in LIVE_DIMENSIONS
                if samples and all(info.name in x for x in samples)
            },
            model_requests={CONVERSATION: self._requests} if samples else {},
            live=_figures(self.relayed) if self.relayed else None,
        )


def _dimension(unit: str, samples: list[float]) -> Dimension:
    return Dimension(unit, round(median(samples), 9), [round(x, 9) for x in samples])


def _figures(relayed: list[Relayed]) -> LiveFigures:
    usages = [usage for x in relayed if (usage := x.answer.reply.usage)]
    total = Usage.sum(usages)
    kinds = ("input", "cache_write", "cache_read", "output")
    usage_by_kind = {f"{kind}_tokens": getattr(total, kind) for kind in kinds}
    return LiveFigures(
        api=Counter(x.request.api for x in relayed).most_common(1)[0][0],
        requests=len(relayed),
        usage=usage_by_kind if len(usages) == len(relayed) else None,
        enforced=tuple(dict.fromkeys(change for x in relayed for change in x.enforced)),
        retried=dict(Counter(fault for x in relayed for fault in x.answer.retried)),
        gateway_ms_per_request=round(1000 * median(x.own_seconds for x in relayed), 4),
    )
