"""Mode B's rounds. In each, every framework holds one conversation, alone."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from random import Random

from msgspec.structs import replace

from tare.frameworks.adapter import Adapter
from tare.frameworks.live.benchmark import LiveBenchmark
from tare.frameworks.live.relay import Pins, least_temperature, pinned_relay
from tare.frameworks.live.result import LiveRun
from tare.frameworks.live.settings import LiveSettings, task
from tare.frameworks.result import FrameworksResult
from tare.frameworks.workload import SYSTEM
from tare.gateway.relay import Budget
from tare.provider import find_provider
from tare.terminal import Lasting, Progress, advance


class LiveMode:
    def __init__(self, settings: LiveSettings) -> None:
        self._budget = Budget(settings.model, settings.max_cost, settings.prices)
        self._provider = find_provider(settings.endpoint)
        temperature = least_temperature(settings.model)
        self._pins = Pins(settings.model, settings.max_tokens, temperature, SYSTEM)

    def measure(
        self,
        adapters: Sequence[Adapter],
        earlier: FrameworksResult,
        progress: Progress,
        save: Callable[[FrameworksResult], object],
    ) -> FrameworksResult:
        """`earlier` with Mode B's rows added. `save` gets it after every paid conversation."""
        workload, order = earlier.workload, Random(earlier.seed)
        model, limit = self._pins.model, self._budget.limit_usd
        cap = f"at most ${limit:g}" if math.isfinite(limit) else "with no cost limit"
        progress(Lasting(f"Mode B: {model} at {self._provider.url}, {cap}"))
        with (
            pinned_relay(self._provider, self._pins, self._budget, progress) as gateway,
            ExitStack() as stack,
        ):
            benchmarks = [LiveBenchmark(x, workload, gateway, self._pins) for x in adapters]
            for benchmark in benchmarks:
                benchmark.set_up(stack, progress)
            for number in range(1, workload.trials + 1):
                progress(advance("talking to the model", number - 1, workload.trials))
                for benchmark in order.sample(benchmarks, len(benchmarks)):
                    if benchmark.status == "ok":
                        _trial(benchmark, benchmarks)
                        save(self._add(earlier, benchmarks))
            return self._add(earlier, benchmarks)

    def _add(self, earlier: FrameworksResult, benchmarks: list[LiveBenchmark]) -> FrameworksResult:
        pins, budget = self._pins, self._budget
        models = {x.answer.reply.model for benchmark in benchmarks for x in benchmark.relayed}
        billed = budget.answering or {pins.model}
        used = [x for x in budget.prices.used() if x.model in billed]
        run = LiveRun(
            model=pins.model,
            served_by=tuple(sorted(models - {""})),
            stand_ins=tuple(sorted(billed - {pins.model})),
            endpoint=self._provider.url,
            max_tokens=pins.max_tokens,
            temperature=pins.temperature,
            system=pins.system,
            task=task(earlier.workload.T),
            prices=", ".join(dict.fromkeys(x.source for x in used)) or "none",
            max_cost_usd=budget.limit_usd if math.isfinite(budget.limit_usd) else None,
            cost_usd=round(budget.counted_usd, 9) if budget.has_price else None,
            uncounted_usd=round(budget.uncounted_usd, 9) if budget.has_price else 0.0,
            stopped=next((x.run_stopped for x in benchmarks if x.run_stopped), None),
        )
        rows = [*earlier.results, *(x.row() for x in benchmarks)]
        prices = tuple(dict.fromkeys([*earlier.prices, *used]))
        return replace(earlier, results=rows, live=run, prices=prices)


def _trial(benchmark: LiveBenchmark, benchmarks: list[LiveBenchmark]) -> None:
    benchmark.trial()
    if benchmark.run_stopped:
        for other in benchmarks:
            other.stop(benchmark.run_stopped)
