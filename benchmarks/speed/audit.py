"""`tare audit` beside ccusage: `python benchmarks/speed/audit.py ARCHIVE [--mb 350]`.

ARCHIVE is a tar file of Claude Code transcripts. They are repeated with fresh ids in a scratch
folder, and both programs must agree on the totals before a time counts.

With `--as-is`, each of several archives, of Claude Code or of Codex, is audited as it stands.
"""

import argparse
import shutil
import statistics
import sys
import tarfile
from collections.abc import Mapping
from pathlib import Path

from histories import (
    MB,
    MEMORY_TARGET_MB,
    Timing,
    copies,
    make_history,
    measure,
    median_seconds,
    totals,
)

from tare import environments, processes
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform
from tare.terminal import progress

TOTALS_TARGET = 0.9
"""Of ccusage's time, on a real team's history."""
_JOBS = {"totals": ("--totals",), "attribution": ("--no-replay", "--no-plan")}
_TARE = sys.executable, "-m", "tare", "audit", "--json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", metavar="ARCHIVE", nargs="+", type=Path)
    parser.add_argument("--as-is", action="store_true")
    parser.add_argument("--mb", type=float, default=350)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    peer = environments.ensure(Path(__file__).with_name("ccusage"), progress)
    if options.as_is:
        rows = [as_it_stands(archive, peer, options.repeats) for archive in options.archives]
        header = "Team", "MB", "ccusage, s", "Totals ×", "Attribution ×", "With the plan ×"
        table = Table((*header, "Peak MB", "Same", "Met"), rows, where="screen")
        return show([Answer(f"ccusage {peer.version('ccusage')}; {this_platform()}"), table])
    if len(options.archives) > 1:
        parser.error("name one archive, or add --as-is")
    [archive] = options.archives
    with isolate() as isolation, processes.scratch_folder() as scratch:
        progress("making the transcripts")
        folder = make_history(archive, scratch / "history", options.mb * MB)
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        env = isolation.env(peer.path) | {"CLAUDE_CONFIG_DIR": str(folder)}
        jobs: dict[str, list[str | Path]] = {
            "ccusage": [peer.program("ccusage"), "claude", "daily", "--json", "--offline"],
            **{name: [*_TARE, folder, *flags] for name, flags in _JOBS.items()},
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
            file.writelines(text + b"\n" for _, text in copies(archive, size))
        watched["one file"] = measure([*_TARE, file.name, "--no-replay"], env, memory=True)
        progress("ten times the transcripts")
        shutil.rmtree(folder)
        make_history(archive, folder, 10 * size)
        for name in _JOBS:
            watched[f"{name}, 10×"] = measure(jobs[name], env, memory=True)
            runs[f"{name}, 10×"] = [measure(jobs[name], env)]
    scope = f"{size / MB:.0f} MB; ccusage {peer.version('ccusage')}; {this_platform()}"
    show([Answer(scope), *tables(runs, watched)])


def as_it_stands(archive: Path, peer: environments.Environment, repeats: int) -> tuple[str, ...]:
    """A row of times as multiples of ccusage's. `Same` is whether the two agree on the totals."""
    progress(archive.name)
    with isolate() as isolation, tarfile.open(archive) as tar:
        unpacked = isolation.home / "unpacked"
        tar.extractall(unpacked, filter="data")
        first = read_transcript(str(next(unpacked.rglob("*.jsonl"))), detail=Detail.USAGE)
        is_codex = first.host == "codex"
        tool, below = ("codex", "sessions") if is_codex else ("claude", "projects")
        folder = isolation.home / f".{tool}" / below
        folder.parent.mkdir()
        next(unpacked.glob(f"*/{below}"), unpacked).rename(folder)
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        env = isolation.env(peer.path)
        jobs: dict[str, list[str | Path]] = {
            "ccusage": [peer.program("ccusage"), tool, "daily", "--json", "--offline"],
            **{name: [*_TARE, *flags] for name, flags in _JOBS.items()},
            "plan": [*_TARE, "--no-replay"],
        }
        watched = {name: measure(argv, env, memory=True) for name, argv in jobs.items()}
        if not any(totals(watched["ccusage"])):
            sys.exit(f"{archive}: ccusage found no requests, so its time means nothing")
        plan = measure(jobs.pop("plan"), env).seconds  # once, since it has no target
        seconds = median_seconds(jobs, env, repeats) | {"plan": plan}
    peer_seconds = seconds.pop("ccusage")
    ratios = {name: x / peer_seconds for name, x in seconds.items()}
    peak = max(watched[name].peak_mb for name in ratios)
    met = ratios["totals"] <= TOTALS_TARGET and ratios["attribution"] <= 2
    return (
        archive.name.partition(".")[0],
        f"{size / MB:.0f}",
        *(f"{x:.2f}" for x in (peer_seconds, *ratios.values())),
        f"{peak:.0f}",
        "yes" if len(set(map(totals, watched.values()))) == 1 else "no",
        "yes" if met and peak <= MEMORY_TARGET_MB else "NO",
    )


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
