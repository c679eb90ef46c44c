"""Results from several machines. Only they together can make a framework SOTA."""

from collections.abc import Sequence
from itertools import combinations

import msgspec

from tare.errors import InputError
from tare.frameworks.result import FrameworksResult, Row
from tare.frameworks.verdicts import ranking
from tare.frameworks.workload import TIMED_MODES, Mode

SOTA_PLATFORMS = ("linux-x64", "darwin-arm64")


class Leadership(msgspec.Struct, frozen=True):
    mode: Mode
    dimension: str
    leaders: dict[str, list[str]]
    """By platform: the winner alone, or those that tie. Empty where there was no contest."""
    sota: str | None


def by_platform(results: Sequence[FrameworksResult], mode: Mode) -> dict[str, list[Row]]:
    return {x.platform.name: rows for x in results if (rows := x.rows_in(mode))}


def standings(results: Sequence[FrameworksResult]) -> list[Leadership]:
    _require_mergeable(results)
    found = []
    for mode in TIMED_MODES:
        fields = by_platform(results, mode)
        rivals = {frozenset(row.label for row in rows if row.ranked) for rows in fields.values()}
        may_claim = (
            mode == "A"
            and set(SOTA_PLATFORMS) <= set(fields)
            and len(rivals) == 1
            and not any(result.partial for result in results)
        )
        for dimension in (x.name for x in results[0].dimensions if fields):
            verdicts = {platform: ranking(rows, dimension) for platform, rows in fields.items()}
            winners = {x.winner.label if x.winner else None for x in verdicts.values()}
            leaders = {
                platform: [row.label for row in x.leaders if x.contested]
                for platform, x in verdicts.items()
            }
            sota = winners.pop() if may_claim and len(winners) == 1 else None
            found.append(Leadership(mode, dimension, leaders, sota))
    return found


def _require_mergeable(results: Sequence[FrameworksResult]) -> None:
    for one, other in combinations(results, 2):
        if not one.is_like(other):
            raise InputError(f"the results have unlike workloads: {one.work} against {other.work}")
    platforms = [result.platform.name for result in results]
    if repeated := [platform for platform in platforms if platforms.count(platform) > 1]:
        raise InputError(f"two results are from {repeated[0]}; `tare compare` compares those")
