"""A large history from a small one, and a command's time and memory on it."""

import json
import re
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tare import processes

MB = 1_000_000
MEMORY_TARGET_MB = 300
TIME_LIMIT_SECONDS = 600
_FIELDS = {
    "input_tokens": "inputTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "cache_read_tokens": "cacheReadTokens",
    "output_tokens": "outputTokens",
}
"""tare's names for the totals, and ccusage's."""
_ID = re.compile(rb'\b(?:msg|req|toolu)_\w{8,}(?=")|"(?:agentId|sessionId)":"[\w-]+')
_SERIAL = b"\0serial\0"


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    printed: bytes


def copies(archive: Path, size: float) -> Iterator[tuple[str, bytes]]:
    """The archive's Claude Code transcripts, whole and with new ids each time, to about `size`."""
    with tarfile.open(archive) as tar:
        templates = {
            Path(member.name).name: _ID.sub(rb"\g<0>" + _SERIAL, file.read())
            for member in tar
            if member.name.endswith(".jsonl") and (file := tar.extractfile(member))
        }
    if not templates:
        sys.exit(f"{archive}: no transcripts")
    for serial in range(max(1, round(size / sum(map(len, templates.values()))))):
        for name, template in templates.items():
            yield f"projects/{serial}/{name}", template.replace(_SERIAL, b"%02x" % serial)


def make_history(archive: Path, folder: Path, size: float) -> Path:
    for name, text in copies(archive, size):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
    return folder


def measure(argv: Sequence[str | Path], env: Mapping[str, str], *, memory: bool = False) -> Timing:
    """Watching the memory takes CPU time, so such a run's time is not to be used."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        cpu, start, peak = _children_cpu(), time.perf_counter(), 0
        child = processes.spawn(argv, env=env, cwd=env["HOME"], stdout=output, stderr=errors)
        try:
            while child.poll() is None and time.perf_counter() - start < TIME_LIMIT_SECONDS:
                peak = max(peak, _tree_bytes(child.pid)) if memory else 0
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.02 if memory else 0.005)
            seconds = time.perf_counter() - start
        finally:
            processes.end_tree(child)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"{argv[0]} failed: {errors.read().decode()}")
        return Timing(seconds, _children_cpu() - cpu, peak / MB, output.read())


def median_seconds(
    jobs: Mapping[str, Sequence[str | Path]], env: Mapping[str, str], repeats: int
) -> dict[str, float]:
    """The jobs take turns, so that a busy moment slows each alike."""
    rounds = [{name: measure(x, env).seconds for name, x in jobs.items()} for _ in range(repeats)]
    return {name: statistics.median(x[name] for x in rounds) for name in jobs}


def totals(run: Timing) -> tuple[int, ...]:
    """The tokens that tare or ccusage printed as JSON."""
    found = json.loads(run.printed)["totals"]
    return tuple(found.get(ours, found.get(theirs)) for ours, theirs in _FIELDS.items())


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _tree_bytes(pid: int) -> int:
    size = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        size, command = root.memory_info().rss, root.cmdline()
        for child in root.children(recursive=True):
            with suppress(psutil.Error):
                # Until it starts its program, a child reports its parent's memory as its own.
                size += child.memory_info().rss if child.cmdline() != command else 0
    return size
