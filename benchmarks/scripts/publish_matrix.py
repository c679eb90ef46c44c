"""Copies a framework result and its report over the published ones, unless that would lose data.

run-sota-matrix.mjs calls it as `./tare --python publish_matrix.py RESULT PUBLISHED`.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tare.errors import TareError
from tare.formats import load
from tare.frameworks.result import FrameworksResult, Row
from tare.results import write_file
from tare.terminal import tell


def contents_of(row: Row) -> Iterator[str]:
    name = f"{row.framework} in Mode {row.mode}"
    yield f"a result for {name}"
    yield from (f"{dimension} for {name}" for dimension in row.dimensions)
    for fault, run in (row.faults or {}).items():
        if run.outcome != "unknown":
            yield f"the fault {fault} for {name}"
    if row.profile:
        yield f"a profile for {name}"


def contents(result: FrameworksResult) -> Counter[str]:
    """What a matrix measured, in words. A framework that ran at two versions counts twice."""
    measured = [row for row in result.results if row.status == "ok"]
    found = Counter(item for row in measured for item in contents_of(row))
    for sweep in result.sweeps:
        for series in sweep.series:
            found.update(
                f"{sweep.parameter}={value} for {row.framework} in Mode {row.mode}"
                for value, row in zip(sweep.values, series.points, strict=False)
                if row.status == "ok"
            )
    return found


def shortfall(new: FrameworksResult, published: FrameworksResult) -> str | None:
    """How the new matrix is less than the published one, if it is."""
    if lacking := list(contents(published) - contents(new)):
        return f"this run lacks {lacking[0]}" + (", and more" if len(lacking) > 1 else "")
    if not new.is_like(published):
        return f"this run has {new.work}, and not {published.work}"
    for name in ("trials", "warmup"):
        ours, theirs = getattr(new.workload, name), getattr(published.workload, name)
        if ours < theirs:
            return f"this run has --{name} {ours}, and not {theirs}"
    return None


def read_matrix(path: Path) -> FrameworksResult:
    result = load(path)
    if not isinstance(result, FrameworksResult):
        raise TareError(f"{path}: not a result of `tare frameworks`")
    return result


def reason_to_keep(result: Path, published: Path) -> str | None:
    new = read_matrix(result)
    if new.partial or not result.with_suffix(".md").exists():
        return "this run did not finish"
    if not published.exists():
        return None
    try:
        return shortfall(new, read_matrix(published))
    except TareError as error:
        return f"it cannot be compared with this run ({error})"


def publish(result: Path, published: Path) -> None:
    if reason := reason_to_keep(result, published):
        tell(f"The published matrix stays as it is: {reason}.")
        tell(f"This run is in {result}")
        tell(f"To replace the matrix whatever a run holds, pass --out {published}")
        return
    for suffix in (".json", ".md"):
        write_file(published.with_suffix(suffix), result.with_suffix(suffix).read_text("utf-8"))
    tell(f"published: {published}, with its report")


if __name__ == "__main__":
    try:
        publish(Path(sys.argv[1]), Path(sys.argv[2]))
    except TareError as error:
        sys.exit(f"not published: {error}")
