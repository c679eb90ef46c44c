"""What the profiling pass adds to a result file."""

from collections.abc import Mapping

from msgspec import Struct

# Owners of time that are no package. Brackets keep them apart from any package's name.
ADAPTER = "(adapter)"
OUTSIDE_IMPORTS = "(outside imports)"
RUNTIME = "(runtime)"
TARE = "(tare)"
WAITING = "(waiting)"


class PackageShare(Struct, frozen=True):
    package: str
    percent: float


class TimeProfile(Struct, frozen=True):
    """Shares, largest first. There are no times, because a profiler slows what it watches."""

    cold_start: tuple[PackageShare, ...] = ()
    turn: tuple[PackageShare, ...] = ()
    reason: str | None = None
    """Why there are no shares."""


def shares(seconds: Mapping[str, float]) -> tuple[PackageShare, ...]:
    spent = {package: value for package, value in seconds.items() if value > 0}
    total = sum(spent.values())
    ranked = sorted(spent, key=lambda package: (-spent[package], package))
    return tuple(
        PackageShare(package, round(100 * spent[package] / total, 2)) for package in ranked
    )
