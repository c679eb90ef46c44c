"""`tare tokens` on a repository and on one ten times its size.

`python benchmarks/speed/repositories.py [--files 2000] [--with SAVER]...`

Both repositories are generated in a scratch folder. "All" includes the savers and the commands.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tare.reporting import Table, show
from tare.results import this_platform
from tare.terminal import progress

GROWTH = 10
FILES_IN_A_FOLDER = 50
MODULE = '''"""Part {number} of the application."""

from app.area_{area}.part_{earlier} import handle_part_{earlier}


class PartError{number}(Exception):
    """The request was refused."""


def handle_part_{number}(request):
    if not request:
        raise PartError{number}("empty request")
    return handle_part_{earlier}(request[1:])
'''


@dataclass
class Cost:
    seconds: float = 0
    own_cpu_seconds: float = 0
    own_mb: float = 0
    all_mb: float = 0


def generate(folder: Path, files: int) -> None:
    """One commit of modules that import each other, and then an edit to one in a hundred."""
    paths = [folder / f"app/area_{x // FILES_IN_A_FOLDER}/part_{x}.py" for x in range(files)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = number // 2
        text = MODULE.format(number=number, earlier=earlier, area=earlier // FILES_IN_A_FOLDER)
        path.write_text(text)
    settings = ["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"]
    settings += ["-c", "commit.gpgSign=false", "-c", "gc.auto=0"]
    for step in (["init"], ["add", "--all"], ["commit", "--message=Import the application"]):
        subprocess.run(["git", *settings, *step], cwd=folder, check=True, capture_output=True)
    for path in paths[::100]:
        path.write_text(path.read_text() + "\n\nRETRY_LIMIT = 3\n")


def measure(files: int, options: list[str]) -> Cost:
    progress(f"{files:,} files")
    with tempfile.TemporaryDirectory() as scratch:
        repository, out, log = (Path(scratch, name) for name in ("repository", "out", "log"))
        generate(repository, files)
        argv = [sys.executable, "-m", "tare", "tokens", "--repo", repository, "--out", out]
        cost, start = Cost(), time.perf_counter()
        with log.open("wb") as sink:
            tare = psutil.Popen([*map(str, argv), *options], stdout=sink, stderr=sink)
        while tare.poll() is None:
            sample(tare, cost)
            time.sleep(0.1)
        cost.seconds = time.perf_counter() - start
        if tare.returncode:
            sys.exit(log.read_text())
        scenarios = json.loads((out / "stack.json").read_bytes())["scenarios"]
        if not any(scenario["saver"] for scenario in scenarios):
            sys.exit("no saver took a scenario, so the run shows nothing")
        return cost


def sample(tare: psutil.Process, cost: Cost) -> None:
    with suppress(psutil.Error):
        own = tare.memory_info().rss
        cost.own_cpu_seconds = sum(tare.cpu_times()[:2])
        cost.own_mb = max(cost.own_mb, own / 1e6)
        children = sum(child.memory_info().rss for child in tare.children(recursive=True))
        cost.all_mb = max(cost.all_mb, (own + children) / 1e6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2000, help="the smaller repository's size")
    parser.add_argument("--with", dest="savers", action="append", default=[], metavar="SAVER")
    arguments = parser.parse_args()
    options = [f"--with={saver}" for saver in arguments.savers]
    sizes = arguments.files, arguments.files * GROWTH
    measure(10, options)  # sets up the savers, and fills the disk cache
    usual, large = (measure(size, options) for size in sizes)

    figures = {
        "Time, all (s)": (usual.seconds, large.seconds),
        "CPU time, tare (s)": (usual.own_cpu_seconds, large.own_cpu_seconds),
        "Peak memory, all (MB)": (usual.all_mb, large.all_mb),
        "Peak memory, tare (MB)": (usual.own_mb, large.own_mb),
    }
    print(this_platform())
    table = Table(
        ["Figure", *(f"{size:,} files" for size in sizes), "Growth", "Target"],
        [
            [name, f"{small:.1f}", f"{big:.1f}", f"{big / small:.1f}×", f"at most {GROWTH}×"]
            for name, (small, big) in figures.items()
        ],
        where="screen",
    )
    show([table])
    return int(any(big > GROWTH * small for small, big in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
