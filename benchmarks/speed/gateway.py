"""The gateway's own time a request: `python benchmarks/speed/gateway.py [--seconds 3]`.

The Python floor, in a process of its own, runs N=10 agents with K=50 tools against Mode W's
script. The thread's CPU time also holds the reading of HTTP, which its own clock cannot see.
"""

import argparse
import statistics
import sys

from tare.frameworks.adapter import bundled
from tare.frameworks.dimensions import AT_ONCE, T_TURNS
from tare.frameworks.programs import prepare
from tare.frameworks.proof import ScriptLines
from tare.frameworks.wire import open_wire
from tare.frameworks.workers import Assignment, Worker
from tare.frameworks.workload import Workload
from tare.reporting import Table, show
from tare.results import this_platform
from tare.terminal import progress

TARGET_MS = 1.0
JOBS = {AT_ONCE: "10 agents at once", T_TURNS: "one agent, 5 turns"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each kind of load")
    seconds = parser.parse_args().seconds
    rows, met = [], True
    with (
        prepare(bundled()["bare"], progress) as program,
        open_wire(ScriptLines()) as wire,
        Worker(program, Assignment(Workload(N=10, K=50, T=5), wire.endpoint)) as worker,
    ):
        worker.peak_mib()  # ends the sampling of memory
        for job, title in JOBS.items():
            worker.burst(job, 3)
            wire.gateway.take()
            own: list[float] = []
            before = wire.gateway.cpu_seconds()
            for _ in range(max(1, round(seconds / 0.1))):  # taken often, as in a real run
                worker.burst(job, 1, 0.1)
                own += [1000 * exchange.own_seconds for exchange in wire.gateway.take()]
            cpu = 1000 * (wire.gateway.cpu_seconds() - before) / len(own)
            mean, tail = statistics.mean(own), statistics.quantiles(own, n=100)[-1]
            figures = (f"{x:.3f}" for x in (statistics.median(own), mean, tail, cpu))
            rows.append([title, f"{len(own):,}", *figures])
            met = met and max(mean, cpu) < TARGET_MS
    print(f"The gateway's own time in ms a request, with 50 tools, on {this_platform()}")
    header = ["Load", "Requests", "Median", "Mean", "99th percentile", "CPU, mean"]
    show([Table(header, rows, where="screen")])
    print(f"Target: both means under {TARGET_MS:g} ms: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
