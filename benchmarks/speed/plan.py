"""The time that the search for a plan adds: `python benchmarks/speed/plan.py ARCHIVE...`.

The archives of transcripts are audited together. The first must be of Claude Code: it is also
repeated with fresh ids, to see how the added time grows with ten times the data.
"""

import sys
import tarfile
from collections.abc import Mapping
from pathlib import Path

from histories import MB, MEMORY_TARGET_MB, make_history, measure, median_seconds

from tare.isolation import isolate
from tare.reporting import Answer, Table, show
from tare.results import this_platform

_AUDIT = sys.executable, "-m", "tare", "audit", "--json", "--no-replay"


def timed(folder: Path, env: Mapping[str, str], repeats: int) -> tuple[float, float]:
    """The seconds without a plan, and those that the plan adds."""
    jobs: dict[str, list[str | Path]] = {
        "without": [*_AUDIT, folder, "--no-plan"],
        "with": [*_AUDIT, folder],
    }
    seconds = median_seconds(jobs, env, repeats)
    return seconds["without"], seconds["with"] - seconds["without"]


def main(archives: list[Path]) -> None:
    with isolate() as isolation:
        env, teams = isolation.env(), isolation.home / "teams"
        for number, archive in enumerate(archives):
            with tarfile.open(archive) as tar:
                tar.extractall(teams / str(number), filter="data")
        peak = measure([*_AUDIT, teams], env, memory=True).peak_mb
        without, added = timed(teams, env, 3)
        _, small = timed(make_history(archives[0], isolation.home / "1", 50 * MB), env, 3)
        _, large = timed(make_history(archives[0], isolation.home / "10", 500 * MB), env, 1)
    figures = [
        (f"added time, against {without:.1f} s without a plan", added / without, 1),
        ("added time at ten times the data", large / small, 11),
        ("peak MB", peak, MEMORY_TARGET_MB),
    ]
    rows = [(name, f"{x:.2f}", most, "yes" if x <= most else "NO") for name, x, most in figures]
    table = Table(("Figure", "Measured", "At most", "Met"), rows, where="screen")
    show([Answer(str(this_platform())), table])


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
