"""Are known costs, planted on the floor, recovered? `python benchmarks/speed/planted.py`."""

import shutil
import sys

from tare import api, processes
from tare.frameworks.adapter import BUNDLED
from tare.frameworks.dimensions import COLD_START, RSS, TURN
from tare.reporting import Table, show
from tare.results import this_platform
from tare.terminal import progress

TOLERANCE = 0.05
SLOW_RUN = """
quick_build = build
def build(model, tools):
    run = quick_build(model, tools)
    return lambda: (time.sleep(0.02), run())
"""
PLANTED = {
    COLD_START: (300, "time.sleep(0.3)"),
    TURN: (20, SLOW_RUN),
    RSS: (100, "ballast = b'x' * (100 << 20)"),
}


def main() -> int:
    with processes.scratch_folder() as scratch:
        for dimension, (_, code) in PLANTED.items():
            folder = shutil.copytree(BUNDLED / "bare", scratch / dimension)
            with (folder / "adapter.py").open("a") as source:
                print(f"import time\n{code}", file=source)
        result = api.frameworks(
            only=["bare"], adapters=sorted(scratch.iterdir()), progress=progress
        )
    measured = {row.framework: row.dimensions for row in result.results}
    rows, errors = [], []
    for dimension, (cost, _) in PLANTED.items():
        planted, floor = measured[dimension][dimension], measured["bare"][dimension]
        recovered = planted.median - floor.median
        errors.append(recovered / cost - 1)
        rows.append([dimension, f"{cost} {floor.unit}", f"{recovered:.1f}", f"{errors[-1]:+.1%}"])
    print(this_platform())
    header = ["Dimension", "Planted", "Recovered", f"Error, within {TOLERANCE:.0%}"]
    show([Table(header, rows, where="screen")])
    return int(max(map(abs, errors)) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
