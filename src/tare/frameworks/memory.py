"""The peak memory of a worker's process tree."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_LINUX = sys.platform == "linux"
LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()
"""Otherwise finding them means reading every process of the machine."""
_NOT_YET_EXECUTED = 0x40  # PF_FORKNOEXEC, among the flags in /proc/PID/stat
_IDLE_SECONDS, _BUSY_SECONDS, _SCAN_SECONDS = 0.01, 0.002, 0.025


class TreePeak:
    """The kernel keeps each process's own peak. Children come and go, so they are sampled."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._seen: dict[int, float] = {}
        self._highest = 0
        self.children_bytes = 0
        """The most that the children were seen to hold together."""

    @property
    def interval(self) -> float:
        """Node cannot ask for an ended child's peak, so one that is alive is watched closely."""
        if not LISTS_CHILDREN:
            return _SCAN_SECONDS
        return _BUSY_SECONDS if 0 < len(self._seen) < 3 else _IDLE_SECONDS

    def sample(self, now: float) -> None:
        self._seen = {child: self._seen.get(child, now) for child in descendants(self._pid)}
        # A young child may still be between fork and exec, sharing its parent's memory.
        settled = [x for x, at in self._seen.items() if now - at >= _SCAN_SECONDS or _executed(x)]
        if settled:
            children = sum(map(_peak_bytes, settled))
            self.children_bytes = max(self.children_bytes, children)
            self._highest = max(self._highest, children + _peak_bytes(self._pid))

    def mib(self, own_peak: int, ended_child_peak: int) -> float:
        """The arguments are the worker's `ru_maxrss` figures, in bytes."""
        # On Linux, ru_maxrss is inherited from the parent; VmHWM is not.
        own = _peak_bytes(self._pid) if _LINUX else own_peak
        live = sum(map(_peak_bytes, descendants(self._pid)))
        # For the same reason, only a child's figure above the worker's is surely its own.
        ended = ended_child_peak if ended_child_peak > own else 0
        return max(self._highest, own + max(live, ended)) / 2**20


def descendants(pid: int) -> list[int]:
    with suppress(OSError, psutil.Error):
        if LISTS_CHILDREN:
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            children = [int(child) for path in lists for child in path.read_bytes().split()]
            return children + [below for child in children for below in descendants(child)]
        return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    return []


def _peak_bytes(pid: int) -> int:
    with suppress(OSError, psutil.Error):
        if not _LINUX:
            return int(psutil.Process(pid).memory_info().rss)
        if found := re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes()):
            return int(found[1]) * 1024
    return 0


def _executed(pid: int) -> bool:
    with suppress(OSError, IndexError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return not int(fields[6]) & _NOT_YET_EXECUTED
    return False
