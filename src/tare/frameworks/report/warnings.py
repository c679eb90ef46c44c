"""What a reader must know before trusting the figures, and what to try."""

from collections.abc import Iterator, Sequence

from tare.frameworks.growth import curves, growth
from tare.frameworks.result import CpuUse, FrameworksResult, Row
from tare.statistics import relative_spread
from tare.wording import listed, listed_up_to

# What other programs may use of a core before their noise is worth a warning.
BUSY_CORES = 0.25
# Identical launches on a shared two-core machine spread by about 17%.
UNSTABLE_SPREAD = 0.25
# What a worker may use of a core while it waits for its turn.
RESTLESS_SHARE = 0.1
# Above this share of a core, the gateway itself begins to queue.
BUSY_GATEWAY = 0.7


def problems(result: FrameworksResult) -> list[str]:
    """The rows and the dimensions that have no figures, and why."""
    places = [(f"Mode {row.mode}", row) for row in result.results]
    for sweep in result.sweeps:
        for series in sweep.series:
            pairs = zip(sweep.values, series.points, strict=False)
            places += [(f"Mode {x.mode} at {sweep.parameter}={value}", x) for value, x in pairs]
    faults: dict[tuple[str, str, str | None], list[str]] = {}
    for place, row in places:
        if row.status != "ok" and row.reason != (result.live and result.live.stopped):
            faults.setdefault((row.label, row.status, row.reason), []).append(place)
    lines = [
        f"{label} {'failed' if status == 'failed' else f'is {status}'} in {listed(where)}: {reason}"
        for (label, status, reason), where in faults.items()
    ]
    for place, row in places:
        for reason in dict.fromkeys(row.failures.values()):
            lost = listed(name for name, why in row.failures.items() if why == reason)
            lines.append(f"{row.label} failed on {lost} in {place}: {reason}")
    return lines


def gaps(result: FrameworksResult) -> list[str]:
    """The figures that a row could not have, and why."""
    return [f"{row.label} {gap}" for row in result.results for gap in row.gaps]


def warnings(result: FrameworksResult) -> list[str]:
    return [*_growth_warnings(result), *noise_warnings(result.results, result.cpu)]


def noise_warnings(rows: Sequence[Row], cpu: CpuUse) -> Iterator[str]:
    if cpu.wall >= 1 and cpu.others > BUSY_CORES * cpu.wall:
        yield (
            f"The machine was busy: other programs kept {cpu.others / cpu.wall:.1f} cores in use. "
            "Close them and run again."
        )
    unstable = {}
    for row in (row for row in rows if row.mode != "B"):
        if any(relative_spread(x.samples) > UNSTABLE_SPREAD for x in row.dimensions.values()):
            unstable[row.label] = row
        if row.load and row.load.gateway_cpu_share > BUSY_GATEWAY:
            yield (
                f"The gateway used {row.load.gateway_cpu_share:.0%} of a core under {row.label}'s "
                "load, so some of that delay is tare's. Try fewer agents."
            )
        if row.idle_cpu_share > RESTLESS_SHARE:
            yield (
                f"{row.label} used {row.idle_cpu_share:.0%} of a core while it waited in Mode "
                f"{row.mode}, which may have slowed the others. Run them again without it."
            )
    if unstable:
        yield (
            f"Unstable samples: the trials of {listed_up_to(list(unstable), 3)} spread by more "
            f"than {UNSTABLE_SPREAD:.0%}. Try a longer run or a quieter machine."
        )


def _growth_warnings(result: FrameworksResult) -> Iterator[str]:
    for sweep in result.sweeps:
        for row, name, points in curves(sweep):
            if (found := growth(sweep.values, points)).worse_than_linear:
                yield (
                    f"{row.label} grows worse than linearly with {sweep.parameter} on {name} in "
                    f"Mode {row.mode}: at {sweep.values[-1]} it costs {found.excess:.1f}× what the "
                    "smaller values predict."
                )


def call_outs(rows: Sequence[Row]) -> list[str]:
    return [
        f"{row.label} tried to call out in Mode {row.mode}, and was refused: "
        + listed(f"{host} ({count}×)" for host, count in sorted(row.call_outs.items()))
        for row in rows
        if row.call_outs
    ]
