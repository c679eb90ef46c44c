"""Savers replayed on real histories: `python benchmarks/speed/savers.py FOLDER [--headroom]`.

FOLDER holds the teams' transcripts, unpacked or as tar files, and they are audited together as
they are. Exits 1 if a target is missed.
"""

import argparse
import json
import sys
import tarfile
from pathlib import Path

from histories import MB, Timing, measure

from tare import environments, processes
from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform
from tare.savers import select
from tare.terminal import progress

_DEFAULT_SECONDS, _HEADROOM_SECONDS, _MEMORY_MB = 30, 120, 300


def unpacked(folder: Path, scratch: Path) -> Path:
    archives = sorted(folder.glob("*.tar*"))
    for path in archives:
        with tarfile.open(path) as archive:
            archive.extractall(scratch / "teams" / path.name.partition(".")[0], filter="data")
    return scratch / "teams" if archives else folder.resolve()


def check_replayed(run: Timing, *savers: str) -> None:
    result = json.loads(run.printed)
    for verdict in (*(result["verdicts"][name] for name in savers), result["stack_verdict"]):
        if not verdict["replayed"]:
            sys.exit(f"{', '.join(verdict['savers'])} was not replayed: {verdict['fault']}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--headroom", action="store_true")
    options = parser.parse_args()
    for saver in select(["rtk", "context-mode", *(["headroom"] if options.headroom else [])]):
        saver.installed(progress)
    with isolate() as isolation, processes.scratch_folder() as scratch:
        folder = unpacked(options.folder, scratch)
        size = sum(path.stat().st_size for path in folder.rglob("*.jsonl"))
        env = isolation.env() | {"TARE_CACHE_DIR": str(environments.cache_folder())}
        audit = [sys.executable, "-m", "tare", "audit", "--json", str(folder)]
        progress("measuring memory, which also warms the disk cache")
        peak = measure(audit, env, memory=True).peak_mb
        progress("timing the default savers")
        run = measure(audit, env)
        check_replayed(run, "rtk", "context-mode")
        rows = [
            ("default savers, s", run.seconds, _DEFAULT_SECONDS),
            ("peak memory with their own programs, MB", peak, _MEMORY_MB),
        ]
        if options.headroom:
            progress("timing headroom")
            proxied = measure([*audit, "--with", "headroom"], env)
            check_replayed(proxied, "headroom")
            rows.append(("headroom, s", proxied.seconds, _HEADROOM_SECONDS))
    cells = [(name, f"{x:.1f}", most, "yes" if x <= most else "NO") for name, x, most in rows]
    scope = f"{size / MB:.0f} MB; {this_platform()}. The default savers took"
    table = Table(("Figure", "Measured", "At most", "Met"), cells, where="screen")
    show([Answer(f"{scope} {run.cpu_seconds:.1f} s of CPU."), table])
    return int(any(x > most for _, x, most in rows))


if __name__ == "__main__":
    sys.exit(main())
