"""Can the gate be trusted? `python benchmarks/speed/gate.py [--runs 20] [--budget S] [--equal]`.

LangGraph runs against itself, and against a copy whose runs take 10% longer. pyperf gets the same
two questions about the turn alone, the same time, the same CPU and the same threshold. Each of
`--runs` takes about four minutes. `--equal` runs only tare, and only LangGraph against itself.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from tare import environments, processes
from tare.cli.compare import BUDGET_SECONDS
from tare.frameworks.adapter import BUNDLED, load_adapter
from tare.frameworks.compare.result import ComparisonResult
from tare.frameworks.dimensions import TURN
from tare.frameworks.programs import prepare
from tare.frameworks.workers import SOURCES, Assignment, usable_cpus, worker_settings
from tare.frameworks.workload import Workload
from tare.reporting import Table, show
from tare.results import this_platform
from tare.terminal import progress

PYPERF = Path(__file__).resolve().with_name("pyperf")
LANGGRAPH = BUNDLED / "langgraph"
SLOWDOWN = """

import inspect
from time import perf_counter

quick_build = build


def build(model, tools):
    run = quick_build(model, tools)

    def linger(start):
        end = start + 1.1 * (perf_counter() - start)
        while perf_counter() < end:
            pass

    async def slow_async():
        start = perf_counter()
        await run()
        linger(start)

    def slow():
        start = perf_counter()
        run()
        linger(start)

    return slow_async if inspect.iscoroutinefunction(run) else slow
"""


class Score(NamedTuple):
    false_alarms: int
    caught: int
    settled: int = 0
    """Runs against itself that `--strict` would pass."""
    named: int = 0
    """Runs that called the turn itself slower. Another dimension may trip the gate first."""


def gate(new: Path, budget: float, seed: int, scratch: Path) -> tuple[ComparisonResult, float]:
    argv = [sys.executable, "-m", "tare", "compare", "langgraph", str(new), "--json"]
    start = time.monotonic()
    said = subprocess.run(
        [*argv, f"--budget={budget}", f"--seed={seed}"], cwd=scratch, capture_output=True
    )
    result = msgspec.json.decode(said.stdout, type=ComparisonResult)
    assert result.stop != "fault" and said.returncode == result.tripped, said.stderr
    return result, time.monotonic() - start


def pyperf_block(folder: Path, seconds: float, out: Path) -> None:
    """Add fresh processes, with pyperf's defaults for each, for as long as `seconds` allows."""
    packages = next(environments.ensure(PYPERF).root.glob("lib/python3*/site-packages"))
    with prepare(load_adapter(folder)) as program:
        settings = msgspec.json.encode(worker_settings(program, Assignment(Workload()))).decode()
        env = {**program.env, **Assignment(Workload()).variables, "SETTINGS": settings}
        env |= {"PYTHONPATH": str(packages), "WORKER": str(SOURCES / "worker.py")}
        argv: list[str | Path] = [program.interpreter, PYPERF / "turn.py", "--copy-env", "--quiet"]
        argv += ["--processes=1", "--append", out]
        argv += [f"--affinity={max(cpus)}"] if (cpus := usable_cpus()) else []
        end, spent = time.monotonic() + seconds, 0.0
        while time.monotonic() + spent / 2 < end:
            # Calibrating costs a process, so it is done once.
            loops = json.loads(out.read_bytes())["metadata"].get("loops") if out.exists() else None
            start = time.monotonic()
            said = processes.run([*argv, f"--loops={loops or 0}"], env=env, timeout=300)
            assert said.ok, said.complaint()
            spent = time.monotonic() - start


def pyperf_says_slower(old: Path, new: Path) -> bool:
    python = environments.ensure(PYPERF).program("python")
    argv: list[str | Path] = [python, "-m", "pyperf", "compare_to", old, new, "--min-speed=5"]
    said = processes.run(argv, env={}, timeout=60)
    assert said.ok, said.complaint()
    return "slower" in said.stdout


def by_tare(slowed: Path, runs: int, budget: float, scratch: Path) -> tuple[Score, list[float]]:
    """Also gives each comparison's seconds."""
    false_alarms, caught, settled, named, seconds = 0, 0, 0, 0, []
    for run in range(runs):
        (same, first), (planted, second) = (
            gate(x, budget, run, scratch) for x in (LANGGRAPH, slowed)
        )
        turn = planted.pairs[0].dimensions[TURN]
        false_alarms += same.tripped
        caught += planted.tripped
        named += turn.verdict == "slower"
        settled += same.is_settled and not same.tripped
        seconds += [first, second]
        progress(f"tare {run + 1}: {false_alarms} false, {caught} caught, {settled} strict")
    return Score(false_alarms, caught, settled, named), seconds


def by_pyperf(slowed: Path, runs: int, seconds: float, scratch: Path) -> Score:
    """Each block is compared with the next, and every fourth is slowed: `runs` of each case."""
    folders = [slowed if index % 4 == 2 else LANGGRAPH for index in range(2 * runs + 1)]
    blocks = [scratch / f"block-{index}.json" for index in range(len(folders))]
    false_alarms = caught = 0
    pyperf_block(folders[0], seconds / 2, blocks[0])
    for index in range(1, len(blocks)):
        pyperf_block(folders[index], seconds / 2, blocks[index])
        earlier, later = blocks[index - 1 : index + 1]
        if folders[index] == slowed:
            caught += pyperf_says_slower(earlier, later)
        elif folders[index - 1] == slowed:
            caught += pyperf_says_slower(later, earlier)
        else:
            false_alarms += pyperf_says_slower(earlier, later)
        progress(f"pyperf {index} of {2 * runs}: {false_alarms} false, {caught} caught")
    return Score(false_alarms, caught)


def equal_only(runs: int, budget: float) -> int:
    environments.ensure(LANGGRAPH, progress)
    tripped = passed = 0
    with processes.scratch_folder() as scratch:
        for run in range(runs):
            result, seconds = gate(LANGGRAPH, budget, run, scratch)
            tripped += result.tripped
            passed += result.is_settled and not result.tripped
            progress(f"{run + 1}: {tripped} false, {passed} strict, the last in {seconds:.0f} s")
    print(f"{this_platform()}; --budget {budget:g}")
    print(f"Of {runs} runs, {tripped} tripped and {passed} passed --strict (target: 19 in 20).")
    return int(runs - passed > runs / 20)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--budget", type=float, default=BUDGET_SECONDS)
    parser.add_argument("--equal", action="store_true")
    arguments = parser.parse_args()
    runs, budget = arguments.runs, arguments.budget
    if arguments.equal:
        return equal_only(runs, budget)
    with processes.scratch_folder() as scratch:
        slowed = shutil.copytree(LANGGRAPH, scratch / "slowed")
        (slowed / "adapter.py").write_text((LANGGRAPH / "adapter.py").read_text() + SLOWDOWN)
        for folder in (LANGGRAPH, slowed, PYPERF):
            environments.ensure(folder, progress)
        ours, seconds = by_tare(slowed, runs, budget, scratch)
        theirs = by_pyperf(slowed, runs, statistics.mean(seconds), scratch)
    print(f"{this_platform()}; {runs} runs of each, --budget {budget:g}")
    table = Table(
        ["Case", "Target", "tare compare", "pyperf"],
        [
            ["against itself: trips", "at most 1 in 20", ours.false_alarms, theirs.false_alarms],
            ["against itself: passes --strict", "at least 19 in 20", ours.settled, ""],
            ["10% slower: trips", "at least 19 in 20", ours.caught, theirs.caught],
            ["10% slower: names the turn", "", ours.named, theirs.caught],
            ["longest run, s", "", f"{max(seconds):.0f}", ""],
            ["mean run, s", "", f"{statistics.mean(seconds):.0f}", "the same"],
        ],
        text_columns=2,
        where="screen",
    )
    show([table])
    misses = max(ours.false_alarms, runs - ours.caught, runs - ours.settled)
    return int(misses > runs / 20)


if __name__ == "__main__":
    sys.exit(main())
