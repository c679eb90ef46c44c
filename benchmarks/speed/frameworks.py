"""`tare --help` and the default `tare frameworks`: `python benchmarks/speed/frameworks.py`."""

import statistics
import subprocess
import sys
import time
from itertools import combinations
from pathlib import Path

from tare import processes
from tare.frameworks.dimensions import COLD_START
from tare.frameworks.result import FrameworksResult
from tare.frameworks.verdicts import ratio
from tare.reporting import Table, show
from tare.results import read_result, this_platform

RELEASED_REACH = 12.3
"""`reach` of the same six rows in the matrix that 0.1.0 published."""


def reach(result: FrameworksResult) -> float:
    """How far an interval's top lies above its ratio, over all pairs and dimensions."""
    pairs = combinations(result.results, 2)
    ratios = [ratio(one, other, name) for one, other in pairs for name in one.dimensions]
    return 100 * statistics.median(x.high / x.value - 1 for x in ratios if x.high)


def own_launches(result: FrameworksResult) -> float:
    """The seconds that the timed launches took. They must run alone, so no schedule saves them."""
    return sum(sum(row.dimensions[COLD_START].samples) for row in result.results) / 1000


def seconds_for(*arguments: str | Path, cwd: Path) -> float:
    start = time.perf_counter()
    argv = [sys.executable, "-m", "tare", *arguments]
    subprocess.run(argv, cwd=cwd, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> int:
    with processes.scratch_folder() as scratch:
        seconds_for("frameworks", "--trials=1", "-N1", "-K1", cwd=scratch)  # sets everything up
        help_ms = 1000 * statistics.median(seconds_for("--help", cwd=scratch) for _ in range(21))
        default_run = seconds_for("frameworks", "--out=result.json", cwd=scratch)
        result = read_result(scratch / "result.json", FrameworksResult)
    figures = [
        ("tare --help, ms (median of 21)", help_ms, 150),
        ("tare frameworks, s", default_run, None),
        ("that, over its frameworks' own launches", default_run / own_launches(result), 1.25),
        ("a ratio's interval, median reach, %", reach(result), RELEASED_REACH),
        ("the parent's share of the rounds' CPU time, %", 100 * result.cpu.parent_share, 5),
    ]
    print(this_platform())
    rows = [(name, f"{measured:.2f}", target or "") for name, measured, target in figures]
    show([Table(["", "Measured", "At most"], rows, where="screen")])
    return int(any(target and measured > target for _, measured, target in figures))


if __name__ == "__main__":
    sys.exit(main())
