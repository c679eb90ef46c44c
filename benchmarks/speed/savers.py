"""Savers replayed on a large history: `python benchmarks/speed/savers.py ARCHIVE [--mb 350]`.

ARCHIVE is a tar file of Claude Code transcripts. In each copy of them, commands and results begin
with another number of spaces, so that no answer for one copy serves another.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from histories import MB, Timing, make_history, measure

from tare import environments, processes
from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform
from tare.savers import select
from tare.terminal import progress

_SECONDS = {"default savers": 30, "headroom": 120}
_OPENING = re.compile(rb'"input":\{"command":"|"type":"tool_result","content":"')


def make_copies_differ(folder: Path) -> None:
    for number, copy in enumerate(sorted((folder / "projects").iterdir())):
        for path in copy.iterdir():
            path.write_bytes(_OPENING.sub(rb"\g<0>" + b" " * number, path.read_bytes()))


def check_replayed(run: Timing, *savers: str) -> None:
    verdicts = json.loads(run.printed)["verdicts"]
    for name in savers:
        if not verdicts[name]["replayed"]:
            sys.exit(f"{name} was not replayed: {verdicts[name]['fault']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--mb", type=float, default=350)
    parser.add_argument("--no-headroom", action="store_true")
    options = parser.parse_args()
    for saver in select(["rtk", "context-mode", *["headroom"] * (not options.no_headroom)]):
        saver.installed(progress)
    with isolate() as isolation, processes.scratch_folder() as scratch:
        progress("making the transcripts")
        folder = make_history(options.archive, scratch / "history", options.mb * MB)
        make_copies_differ(folder)
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        env = isolation.env() | {"TARE_CACHE_DIR": str(environments.cache_folder())}
        audit = [sys.executable, "-m", "tare", "audit", "--json", str(folder)]
        progress("measuring memory, which also warms the disk cache")
        peak = measure(audit, env, memory=True).peak_mb
        progress("timing the default savers")
        runs = {"default savers": measure(audit, env)}
        check_replayed(runs["default savers"], "rtk", "context-mode")
        if not options.no_headroom:
            progress("timing headroom")
            runs["headroom"] = measure([*audit, "--with", "headroom"], env)
            check_replayed(runs["headroom"], "headroom")
    rows = [
        (
            name,
            f"{x.cpu_seconds:.1f}",
            f"{x.seconds:.1f}",
            most,
            "yes" if x.seconds <= most else "NO",
        )
        for name, x in runs.items()
        for most in [_SECONDS[name]]
    ]
    scope = f"{size / MB:.0f} MB; {this_platform()}. With the default savers' own programs,"
    header = "Run", "CPU seconds", "Seconds", "At most", "Met"
    show([Answer(f"{scope} the peak was {peak:.0f} MB."), Table(header, rows, where="screen")])


if __name__ == "__main__":
    main()
