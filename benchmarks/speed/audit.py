"""`tare audit` beside ccusage: `python benchmarks/speed/audit.py ARCHIVE [--mb 350]`.

ARCHIVE is a tar file of Claude Code transcripts. They are repeated with fresh ids in a scratch
folder, and both programs must agree on the totals before a time counts.
"""

import argparse
import json
import shutil
import statistics
import sys
from collections.abc import Mapping
from pathlib import Path

from histories import MB, Timing, copies, make_history, measure

from tare import environments, processes
from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform
from tare.terminal import progress

MEMORY_TARGET_MB = 300
_FIELDS = {
    "input_tokens": "inputTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "cache_read_tokens": "cacheReadTokens",
    "output_tokens": "outputTokens",
}
_JOBS = {"totals": "--totals", "attribution": "--no-replay"}


def totals(run: Timing) -> tuple[int, ...]:
    found = json.loads(run.printed)["totals"]
    return tuple(found.get(ours, found.get(theirs)) for ours, theirs in _FIELDS.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--mb", type=float, default=350)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    peer = environments.ensure(Path(__file__).with_name("ccusage"), progress)
    tare = [sys.executable, "-m", "tare", "audit", "--json"]
    with isolate() as isolation, processes.scratch_folder() as scratch:
        progress("making the transcripts")
        folder = make_history(options.archive, scratch / "history", options.mb * MB)
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        env = isolation.env(peer.path) | {"CLAUDE_CONFIG_DIR": str(folder)}
        jobs: dict[str, list[str | Path]] = {
            "ccusage": [peer.program("ccusage"), "claude", "daily", "--json", "--offline"],
            **{name: [*tare, folder, flag] for name, flag in _JOBS.items()},
        }
        progress("measuring memory, which also warms the disk cache")
        watched = {name: measure(argv, env, memory=True) for name, argv in jobs.items()}
        if len(counted := set(map(totals, watched.values()))) > 1:
            sys.exit(f"the totals differ: {counted}")
        runs: dict[str, list[Timing]] = {name: [] for name in jobs}
        for repeat in range(options.repeats):
            progress(f"timing, round {repeat + 1} of {options.repeats}")
            for name, argv in jobs.items():
                runs[name].append(measure(argv, env))
        progress("one large file")
        with (scratch / "one.jsonl").open("wb") as file:
            file.writelines(text + b"\n" for _, text in copies(options.archive, size))
        watched["one file"] = measure([*tare, file.name, "--no-replay"], env, memory=True)
        progress("ten times the transcripts")
        shutil.rmtree(folder)
        make_history(options.archive, folder, 10 * size)
        for name in _JOBS:
            watched[f"{name}, 10×"] = measure(jobs[name], env, memory=True)
            runs[f"{name}, 10×"] = [measure(jobs[name], env)]
    scope = f"{size / MB:.0f} MB; ccusage {peer.version('ccusage')}; {this_platform()}"
    show([Answer(scope), *tables(runs, watched)])


def tables(runs: Mapping[str, list[Timing]], watched: Mapping[str, Timing]) -> list[Table]:
    seconds = {name: statistics.median(x.seconds for x in each) for name, each in runs.items()}
    cpu = {name: statistics.median(x.cpu_seconds for x in each) for name, each in runs.items()}
    times = [(x, f"{seconds[x]:.2f}", f"{cpu[x]:.2f}", f"{watched[x].peak_mb:.0f}") for x in runs]
    figures = [
        ("totals / ccusage", seconds["totals"] / seconds["ccusage"], 1),
        ("attribution / ccusage", seconds["attribution"] / seconds["ccusage"], 2),
        *((f"{x}, 10× the data", seconds[f"{x}, 10×"] / seconds[x], 11) for x in _JOBS),
        *((f"peak MB, {x}", watched[x].peak_mb, MEMORY_TARGET_MB) for x in (*_JOBS, "one file")),
    ]
    rows = [(name, f"{x:.2f}", most, "yes" if x <= most else "NO") for name, x, most in figures]
    return [
        Table(("Run", "Seconds", "CPU seconds", "Peak MB of the tree"), times, where="screen"),
        Table(("Figure", "Measured", "At most", "Met"), rows, where="screen"),
    ]


if __name__ == "__main__":
    main()
