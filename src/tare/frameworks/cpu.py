"""Who used the processors during the rounds."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil
from msgspec.structs import astuple

from tare.frameworks.benchmark import Benchmark
from tare.frameworks.result import CpuUse


class CpuMeter:
    use = CpuUse()

    @contextmanager
    def counting(self, benchmarks: Sequence[Benchmark]) -> Iterator[None]:
        """Put this around whole rounds: a worker's time is booked only once it has ended."""
        before = _reading(benchmarks)
        yield
        columns = zip(
            astuple(self.use), astuple(_reading(benchmarks)), astuple(before), strict=True
        )
        self.use = CpuUse(*(round(max(0, total + end - start), 3) for total, end, start in columns))


def _reading(benchmarks: Sequence[Benchmark]) -> CpuUse:
    times, machine, own = os.times(), psutil.cpu_times(), time.process_time()
    busy = machine.user + machine.nice + machine.system + getattr(machine, "steal", 0)
    workers = times.children_user + times.children_system
    gateway = sum(benchmark.gateway_cpu_seconds() for benchmark in benchmarks)
    return CpuUse(time.monotonic(), own - gateway, gateway, workers, busy - own - workers)
