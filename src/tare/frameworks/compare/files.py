"""Comparing two result files. Their timings are unpaired, so they inform and never fail."""

from pathlib import Path

from tare.errors import InputError
from tare.frameworks.compare.gate import TAIL, judge
from tare.frameworks.compare.result import ComparisonResult, Pair
from tare.frameworks.result import FrameworksResult, Row
from tare.results import read_result
from tare.statistics import unpaired_ratio


def compare_files(old_path: Path, new_path: Path, threshold: float) -> ComparisonResult:
    old, new = (read_result(path, FrameworksResult) for path in (old_path, new_path))
    unlike = f"{old_path} and {new_path} have unlike"
    if not old.is_like(new):
        raise InputError(f"{unlike} workloads: {old.work} and {new.work}")
    if old.platform.name != new.platform.name:
        raise InputError(f"{unlike} platforms: {old.platform.name} and {new.platform.name}")
    pairs = [
        _pair(before, after, threshold)
        for before in old.results
        if before.mode != "B" and (after := _counterpart(before, new.results))
    ]
    if not pairs:
        raise InputError(f"{old_path} and {new_path} share no framework in Mode A or W")
    return ComparisonResult(
        old=str(old_path),
        new=str(new_path),
        workload=new.workload,
        platform=new.platform,
        threshold=threshold,
        pairs=pairs,
        paired=False,
        dimensions=new.dimensions,
        partial=old.partial or new.partial,
    )


def _counterpart(row: Row, others: list[Row]) -> Row | None:
    alike = [x for x in others if (x.framework, x.mode) == (row.framework, row.mode)]
    return min(alike, key=lambda other: other.version != row.version, default=None)


def _pair(old: Row, new: Row, threshold: float) -> Pair:
    changes = {
        name: judge(unpaired_ratio(after.samples, before.samples, TAIL), threshold)
        for name, before in old.dimensions.items()
        if (after := new.dimensions.get(name)) and min(*before.samples, *after.samples) > 0
    }
    return Pair(old, new, changes)
