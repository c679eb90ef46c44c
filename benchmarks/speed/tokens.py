"""The speed and memory of `tare tokens`, beside their targets. Exits 1 if one is missed.

python benchmarks/speed/tokens.py [--only sample|memory] [--megabytes 1000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tare.results import this_platform

# Runs the command line, then prints the peak memory of tare's own process.
_MEASURED = """
import atexit, resource, sys
from tare.cli import main
unit = 1 if sys.platform == "darwin" else 1024
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit))
main(sys.argv[1:])
"""

Row = tuple[str, float, float, str]


def tokens(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run."""
    argv = [sys.executable, "-c", _MEASURED, "tokens", *arguments]
    began = time.perf_counter()
    finished = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"tare tokens {' '.join(arguments)} failed:\n{finished.stdout}{finished.stderr}")
    return time.perf_counter() - began, int(finished.stdout.split()[-1]) / 1e6


def sample(folder: Path) -> list[Row]:
    tokens(folder, "--sample")  # sets up the environments
    plain, peak = tokens(folder, "--sample")
    ablated, _ = tokens(folder, "--sample", "--ablate")
    return [
        ("--sample", plain, 20, " s"),
        ("--sample, peak memory", peak, 300, " MB"),
        ("--ablate, against a plain run", ablated / plain, 3, "×"),
    ]


def memory(folder: Path, megabytes: int) -> list[Row]:
    repository, scenarios = folder / "repository", folder / "scenarios.toml"
    subprocess.run(["git", "init", "--quiet", repository], check=True)

    def peak(size: int, host: str) -> float:
        command = f"seq 1 999999999 | head -c {size}"
        scenarios.write_text(f'[[scenario]]\nid = "a"\nask = "?"\nrun = "{command}"\ntimeout = 600')
        options = ["--repo", str(repository), "--scenarios", str(scenarios), "--mode", "baseline"]
        return tokens(folder, *options, "--host", host)[1]

    rises = {x: peak(megabytes * 10**6, x) - peak(100, x) for x in ("claude-code", "raw")}
    return [(f"{megabytes:,} MB of output on {x}", rise, 50, " MB") for x, rise in rises.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["sample", "memory"])
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "memory":
            rows += sample(Path(folder))
        if options.only != "sample":
            rows += memory(Path(folder), options.megabytes)
    print(this_platform())
    for name, value, target, unit in rows:
        verdict = "met" if value <= target else "MISSED"
        print(f"{name}: {value:.1f}{unit} (target: at most {target}{unit}; {verdict})")
    return int(any(value > target for _, value, target, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
