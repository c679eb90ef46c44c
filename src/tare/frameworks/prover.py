"""Proving bursts, from the worker's own record in Mode A and the gateway's in Mode W."""

from collections import Counter
from collections.abc import Callable
from statistics import median

from msgspec.structs import replace

from tare.frameworks.adapter import AdapterSettings
from tare.frameworks.costs import bill, why_no_bill, with_switch
from tare.frameworks.dimensions import T_TURNS, Operation
from tare.frameworks.proof import Disproved, ScriptLines, prove_requests, prove_tool_calls
from tare.frameworks.result import WireFigures
from tare.frameworks.wire import ReplyPace, Wire, floor_requests, prompt_tokens
from tare.frameworks.workers import Burst, Worker, WorkerFailed
from tare.frameworks.workload import Workload
from tare.gateway import Exchange
from tare.prices import Prices


class Prover:
    """Runs bursts on a worker, and raises `Disproved` unless the work was really done."""

    def __init__(self, workload: Workload, lines: ScriptLines, wire: Wire | None) -> None:
        self._workload, self._lines, self._wire = workload, lines, wire
        self.requests_per_run: dict[Operation, int] = {}
        self.runs: list[list[Exchange]] = []
        """The last burst's conversations, as the gateway saw them."""
        self.other_paths: dict[str, int] | None = None
        """What the counted conversation asked the gateway for, beside the model."""
        self.gaps: tuple[str, ...] = ()
        self._figures: WireFigures | None = None
        self._gateway_seconds: list[float] = []

    def burst(
        self,
        worker: Worker,
        operation: Operation,
        repetitions: int,
        seconds: float = 0,
        patience: float = 0,
        pace: ReplyPace | None = None,
    ) -> Burst:
        """Run and prove a burst. The gateway's own time is taken out of its readings."""
        if self._wire:
            self._wire.gateway.take()
            self._wire.other_paths.clear()
            self._wire.model.begin_burst(self._workload.N, patience, pace)
        burst = worker.burst(operation, repetitions, seconds, patience)
        calls = self._workload.calls_in(operation)
        if self._wire:
            self._prove_wire(self._wire, operation, burst)
        else:
            for run in burst.runs:
                prove_requests(run.requests, calls, self._workload.K, self._lines)
                self.requests_per_run[operation] = len(run.requests)
        for run in burst.runs:
            prove_tool_calls(run.tool_calls, calls)
        if not burst.overlapped or (self._wire and not self._wire.model.overlapped):
            raise Disproved(f"its {self._workload.N} parallel runs did not overlap")
        return burst

    def _prove_wire(self, wire: Wire, operation: Operation, burst: Burst) -> None:
        exchanges = wire.gateway.take()
        runs = wire.model.runs(exchanges)
        for run in runs or [[]]:
            requests = [(x.request.body, wire.model.was_call(x)) for x in run]
            prove_requests(
                requests, self._workload.calls_in(operation), self._workload.K, self._lines
            )
        timed = sum(run.count for run in burst.runs)
        if len(runs) != timed:
            raise Disproved(f"the gateway saw {len(runs)} conversations in {timed} runs")
        self.requests_per_run[operation] = round(len(exchanges) / len(runs))
        self._gateway_seconds.append(median(exchange.own_seconds for exchange in exchanges))
        self.runs = runs
        # Among parallel runs the gateway works while other agents do, so its time stays in.
        if not operation.at_once:
            for reading, run in zip(burst.readings, runs, strict=True):
                reading["run"] -= sum(exchange.own_seconds for exchange in run)

    def count_conversation(self, worker: Worker, prices: Prices | None) -> None:
        """Count one that runs alone, so that every request, an aside too, is surely its own."""
        assert self._wire
        self.burst(worker, T_TURNS, 1)
        self.other_paths = dict(self._wire.other_paths)
        requests = [exchange.request for exchange in self.runs[0]]
        self._figures = WireFigures(
            api=Counter(request.api for request in requests).most_common(1)[0][0],
            prompt_tokens=prompt_tokens([request.prompt for request in requests]),
            floor_prompt_tokens=prompt_tokens(floor_requests(self._workload)),
            gateway_ms_per_request=0,
            bill=bill(self.runs[0], prices) if prices else None,
        )
        if prices and not self._figures.bill:
            self.gaps = (f"has no bill: {why_no_bill(self.runs[0])}.",)

    def bill_cache_switch(
        self, settings: AdapterSettings, switched_worker: Callable[[], Worker], prices: Prices
    ) -> None:
        """Bill one more conversation, with the framework's switch for the prompt cache on.

        If that fails, the bill says why, and nothing else is lost.
        """
        if not (self._figures and (default := self._figures.bill)):
            return
        if not settings.cache_switch:
            billed = replace(default, no_cache_switch=settings.no_cache_switch)
        else:
            billed = replace(default, cache_switch=settings.cache_switch)
            # A prover of its own keeps this conversation out of the default's figures.
            prover = Prover(self._workload, self._lines, self._wire)
            try:
                with switched_worker() as worker:
                    prover.burst(worker, T_TURNS, 1)
                billed = with_switch(billed, prover.runs[0], prices)
            except (Disproved, WorkerFailed) as error:
                billed = replace(billed, no_cache_switch=f"The run with its switch failed: {error}")
        self._figures = replace(self._figures, bill=billed)

    def wire_figures(self) -> WireFigures | None:
        if not self._figures:
            return None
        own = round(1000 * median(self._gateway_seconds), 4)
        return replace(self._figures, gateway_ms_per_request=own)
