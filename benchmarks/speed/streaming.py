"""Can streaming and load be trusted? `python benchmarks/speed/streaming.py [--agents 200]`.

The floors add next to nothing, so their delay under load bounds the gateway's part in any other's.
A copy of the Python floor spins for a known time on each chunk.
"""

import argparse
import shutil
import sys

from tare import api, processes
from tare.frameworks.adapter import BUNDLED
from tare.reporting import Paragraph, Table, show
from tare.results import this_platform
from tare.terminal import progress

PLANTED_MS = 0.2
SPINS = f"""
import time
quick_streaming = build_streaming
def build_streaming(model, tools, on_chunk):
    def spin(text):
        end = time.thread_time() + {PLANTED_MS / 1000}
        while time.thread_time() < end:
            pass
        on_chunk(text)
    return quick_streaming(model, tools, spin)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=200)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    agents, trials = arguments.agents, arguments.trials
    with processes.scratch_folder() as scratch:
        folder = shutil.copytree(BUNDLED / "bare", scratch / "spins")
        with (folder / "adapter.py").open("a") as source:
            source.write(SPINS)
        floor, planted = api.frameworks(
            only=["bare"], adapters=[folder], stream=True, trials=trials, progress=progress
        ).results
    recovered = planted.dimensions["stream-chunk"].median - floor.dimensions["stream-chunk"].median
    error = 100 * abs(recovered / PLANTED_MS - 1)
    figures = [(f"{PLANTED_MS} ms planted on each chunk: error, %", error, 10)]
    floors = ["bare", "bare-node"]
    for row in api.frameworks(only=floors, load=agents, trials=trials, progress=progress).results:
        assert row.load, row.reason
        figures += [
            (f"{row.label}: delay under load, ms", row.dimensions["load-delay"].median, 100),
            (f"{row.label}: the gateway's lateness, ms", row.load.gateway_late_ms, 20),
            (f"{row.label}: the gateway's CPU, % of a core", 100 * row.load.gateway_cpu_share, 50),
        ]
    rows = [(name, f"{measured:.1f}", target) for name, measured, target in figures]
    title = Paragraph(f"{this_platform()}; {agents} agents", where="screen")
    show([title, Table(["", "Measured", "At most"], rows, where="screen")])
    return int(any(measured > target for _, measured, target in figures))


if __name__ == "__main__":
    sys.exit(main())
