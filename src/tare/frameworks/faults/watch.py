"""The limits of a fault run, and the worker that is ended when it passes one."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from tare.frameworks.faults.model import FaultyModel
from tare.frameworks.faults.result import Outcome
from tare.frameworks.memory import descendants
from tare.frameworks.workers import Worker
from tare.processes.guardian import kill_tree

SILENCE_SECONDS = 90
"""Longer than the longest pause between retries that a bundled framework makes, 64 s."""
SILENCES_IN_A_RUN = 3
"""A run may last this many times as long, which leaves room for 200 retries a second apart."""
MAX_GROWTH_MIB = 2048
"""Several times what 200 turns take in any bundled framework."""
MAX_LOG_MIB = 64
"""Standard error is kept in a file, which must not fill the disk."""
_POLL_SECONDS = 0.1


class Ending(NamedTuple):
    outcome: Outcome
    detail: str = ""


class WatchedWorker(Worker):
    ending: Ending | None = None
    """Set if tare ended the process."""

    @contextmanager
    def watched(
        self, model: FaultyModel, silence_seconds: float, cancelled: threading.Event
    ) -> Iterator[None]:
        done = threading.Event()
        started, first_mib = time.monotonic(), self._resident_mib()

        def limit_passed() -> Ending | None:
            now = time.monotonic()
            if model.is_past_limit or cancelled.is_set():
                return Ending("stopped")
            if self._resident_mib() - first_mib > MAX_GROWTH_MIB:
                return Ending("stopped", f"its memory grew by over {MAX_GROWTH_MIB:,} MiB")
            if os.fstat(self._stderr.fileno()).st_size > MAX_LOG_MIB * 2**20:
                return Ending("stopped", f"it wrote over {MAX_LOG_MIB} MiB to standard error")
            if now - max(started, model.last_request_at) > silence_seconds:
                return Ending("hung", f"it sent no request for {silence_seconds:g} s")
            if now - started > (seconds := SILENCES_IN_A_RUN * silence_seconds):
                return Ending("stopped", f"it was still sending requests after {seconds:g} s")
            return None

        def watch() -> None:
            while not (self.ending or done.wait(_POLL_SECONDS)):
                self.ending = limit_passed()
            if self.ending:
                kill_tree(self._process.pid)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _resident_mib(self) -> float:
        total = 0
        for pid in (self._process.pid, *descendants(self._process.pid)):
            with suppress(psutil.Error):
                total += psutil.Process(pid).memory_info().rss
        return total / 2**20
