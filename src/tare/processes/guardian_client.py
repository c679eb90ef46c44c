"""Tells the guardian which process groups and folders must not outlive tare."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_lock = threading.Lock()


@cache
def _guardian() -> tuple[subprocess.Popen[bytes], int]:
    source, sink = os.pipe()
    program = [sys.executable, "-P", str(Path(__file__).with_name("guardian.py"))]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        program, stdin=source, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
    )
    os.close(source)
    return process, sink


def watch(target: int | str, *, on: bool = True) -> None:
    """Watch `target`, or stop watching it.

    It is the id of a process group's leader, a folder's absolute path, or a mark for `kill_marked`.
    """
    with _lock, suppress(BrokenPipeError):
        os.write(_guardian()[1], json.dumps([on, target]).encode() + b"\n")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if tare is killed."""
    with tempfile.TemporaryDirectory(prefix="tare-", ignore_cleanup_errors=True) as name:
        watch(name)
        try:
            yield Path(name).resolve()
        finally:
            watch(name, on=False)
