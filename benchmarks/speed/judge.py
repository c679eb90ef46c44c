"""Does tare judge 5,000 runs in 2 s? `python benchmarks/speed/judge.py [--runs 5000]`.

The whole command is timed, with its report, on a CSV file and on a Harbor job. Each of the job's
runs has a trajectory of 25 requests and 30 KB. There are two arms, and five repeats of each task.
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tare import processes
from tare.results import this_platform

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.trial.judge.jobs import step, write_run

TARGET_SECONDS = 2
REQUESTS, REPEATS, TIMINGS = 25, 5, 5


def write_inputs(folder: Path, runs: int) -> list[Path]:
    chance, rows = random.Random(0), ["arm,task,cost_usd,solved"]
    for number in range(runs):
        arm, task = ("baseline", "low")[number % 2], f"task-{number // (2 * REPEATS)}"
        solved = int(chance.random() < 0.8)
        rows.append(f"{arm},{task},{chance.lognormvariate(0, 0.4):.4f},{solved}")
        steps = [step(output=chance.randrange(900), text="word " * 200) for _ in range(REQUESTS)]
        agent = {"env": {"TARE_ARM": arm}}
        write_run(folder / "job", f"run-{number}", task, steps, agent=agent, reward=solved)
    (folder / "runs.csv").write_text("\n".join(rows))
    return [folder / "runs.csv", folder / "job"]


def seconds_to_judge(path: Path) -> float:
    start = time.perf_counter()
    argv = [sys.executable, "-m", "tare", "trial", "--judge", str(path)]
    subprocess.run(argv, cwd=path.parent, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    runs = parser.parse_args().runs
    print(f"{this_platform()}; {runs:,} runs, the median of {TIMINGS} timings")
    slowest = 0.0
    with processes.scratch_folder() as scratch:
        for path in write_inputs(scratch, runs):
            seconds = statistics.median(seconds_to_judge(path) for _ in range(TIMINGS))
            print(f"{path.name}: {seconds:.2f} s (target {TARGET_SECONDS} s)")
            slowest = max(slowest, seconds)
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
