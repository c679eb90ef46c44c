"""Seconds by package, from the samples of V8's CPU profiler.

A sample goes to the innermost package on its stack, so Node's own time is charged to the package
that asked for it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from tare.frameworks.profiling.records import ADAPTER, RUNTIME, TARE, WAITING

_LOADER = ("node:internal/modules/", "node:internal/fs/promises")
_COMPILING, _FINDING, _PROBE = "(compiling)", "(finding)", "(probe)"
_OWN_FILES = {
    Path(__file__).resolve().with_name("probe.mjs"): _PROBE,
    Path(__file__).resolve().parents[1] / "worker/worker.mjs": TARE,
}


class Frame(Struct, frozen=True, rename="camel"):
    function_name: str
    url: str


class ProfileNode(Struct, frozen=True, rename="camel"):
    id: int
    call_frame: Frame
    children: tuple[int, ...] = ()


class CpuProfile(Struct, frozen=True, rename="camel"):
    """The inspector protocol's `Profiler.Profile`. Times are microseconds."""

    nodes: list[ProfileNode]
    samples: list[int]
    time_deltas: list[float]


def sample_seconds(
    profile: CpuProfile, modules: Sequence[tuple[str, int]] = ()
) -> dict[str, float]:
    """`modules` are the ES modules that loaded meanwhile, as addresses and lengths.

    Node loads them with no package on the stack. So the time of compiling is shared among them by
    length, and that of finding and reading equally.
    """
    owners = _owners(profile.nodes)
    seconds: dict[str, float] = defaultdict(float)
    for call, delta in zip(profile.samples, profile.time_deltas, strict=True):
        seconds[owners[call]] += delta / 1e6
    lengths = [(owner, length) for url, length in modules if (owner := _package(url))]
    for step, weights in ((_COMPILING, lengths), (_FINDING, [(owner, 1) for owner, _ in lengths])):
        spent, total = seconds.pop(step, 0), sum(weight for _, weight in weights)
        for owner, weight in weights if total else [(RUNTIME, 1)]:
            seconds[owner] += spent * weight / (total or 1)
    seconds.pop(_PROBE, None)  # starting and stopping the profiler
    return seconds


def _owners(calls: list[ProfileNode]) -> dict[int, str]:
    by_id = {call.id: call for call in calls}
    owners: dict[int, str] = {}
    pending = [(calls[0], RUNTIME)]
    while pending:
        call, caller = pending.pop()
        owners[call.id] = _owner(call.call_frame, caller)
        pending += [(by_id[child], owners[call.id]) for child in call.children]
    return owners


def _owner(frame: Frame, caller: str) -> str:
    if frame.function_name == "(idle)":
        return WAITING
    if caller in (RUNTIME, _FINDING) and frame.url.startswith(_LOADER):
        return _COMPILING if frame.function_name == "compileSourceTextModule" else _FINDING
    return _package(frame.url) or caller


@cache
def _package(url: str) -> str | None:
    if not url.startswith(("file://", "/")):
        return None
    path = Path(unquote(url.removeprefix("file://")) if url.startswith("file:") else url)
    _, installed, inside = str(path).rpartition("/node_modules/")
    if installed:
        return "/".join(inside.split("/")[: 2 if inside.startswith("@") else 1])
    return _OWN_FILES.get(path, ADAPTER)
