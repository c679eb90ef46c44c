"""The other agents' totals beside ccusage: `python benchmarks/speed/agents.py [--mb 100]`.

ccusage reads neither exports nor trajectories, so those have only a time and a peak of memory.
"""

import argparse
import sys
from pathlib import Path

from agent_histories import MAKERS
from histories import MB, MEMORY_TARGET_MB, measure, median_seconds, totals

from tare import environments
from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform
from tare.terminal import progress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    peer = environments.ensure(Path(__file__).with_name("ccusage"), progress)
    rows = []
    for name, make in MAKERS.items():
        progress(name)
        with isolate() as isolation:
            make(isolation.home, options.mb * MB)
            env = isolation.env(peer.path)
            named = list(isolation.home.glob("named"))
            tare: list[str | Path] = [sys.executable, "-m", "tare", "audit", "--json", *named]
            jobs: dict[str, list[str | Path]] = {"tare": [*tare, "--totals"]}
            if not named:
                tool = name.split()[0]
                jobs["ccusage"] = [peer.program("ccusage"), tool, "daily", "--json", "--offline"]
            first = {job: measure(argv, env, memory=True) for job, argv in jobs.items()}
            seconds = median_seconds(jobs, env, options.repeats)
            peak = measure([*tare, "--no-replay"], env, memory=True).peak_mb
            peak = max(peak, first["tare"].peak_mb)
        ratio = seconds["tare"] / seconds["ccusage"] if "ccusage" in seconds else None
        agree = len(set(map(totals, first.values()))) == 1
        rows.append(
            (
                name,
                f"{seconds['tare']:.2f}",
                *((f"{seconds['ccusage']:.2f}", f"{ratio:.2f}") if ratio else ("", "")),
                ("yes" if agree else "NO") if ratio else "",
                f"{peak:.0f}",
                "yes" if (ratio or 0) <= 1 and peak <= MEMORY_TARGET_MB else "NO",
            )
        )
    scope = f"{options.mb:.0f} MB each; ccusage {peer.version('ccusage')}; {this_platform()}"
    header = "Format", "tare, s", "ccusage, s", "Ratio", "Same totals", "Peak MB", "Met"
    show([Answer(scope), Table(header, rows, where="screen")])


if __name__ == "__main__":
    main()
