"""Starting, reading and ending child programs."""

import os
import selectors
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tare.processes.guardian import kill_marked, kill_tree
from tare.processes.guardian_client import watch

Stream = Callable[[bytes], object]
Argv = Sequence[str | Path]

MAX_KEPT_BYTES = 64 << 20
"""Of each output stream, so that a program which prints without end cannot fill the memory."""
CANNOT_START = 127
"""The shell's status for a program that does not exist."""
_QUOTED_LINES, _QUOTED_CHARACTERS = 6, 600
"""Enough for the end of a traceback, and little enough for one error message."""
_POLL_SECONDS = 0.05
_MARK_VARIABLE = "TARE_PROCESS_TREE"


@dataclass(frozen=True)
class Finished:
    """A child program's exit code and output."""

    exit_code: int | None
    """None if the time limit ended it."""
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def complaint(self, lines: int = _QUOTED_LINES) -> str:
        """Why it failed, on one line: the end of its output, or else its exit status."""
        if self.exit_code is None:
            return "timed out"
        return last_lines(self.stderr or self.stdout, lines) or f"exit status {self.exit_code}"


def last_lines(output: str, lines: int = _QUOTED_LINES) -> str:
    """The end of a program's output, on one line, to quote in an error message."""
    return " ".join(" ".join(output.splitlines()[-lines:]).split())[-_QUOTED_CHARACTERS:]


def shell_status(exit_code: int) -> int:
    """Python's exit code as a shell reports it: 128 plus the signal, if one ended the program."""
    return exit_code if exit_code >= 0 else 128 - exit_code


class Child(subprocess.Popen[bytes]):
    """A program that `spawn` started."""

    mark: str
    """The value of a variable that its descendants inherit. It finds those that have detached
    themselves, after the program that started them has ended."""


def spawn(argv: Argv, *, env: Mapping[str, str], **options: Any) -> Child:
    """Start a program in a process group of its own. The caller must call `end_tree` on it."""
    options.setdefault("stdin", subprocess.DEVNULL)
    mark = os.urandom(16).hex()
    watch(mark)
    try:
        child = Child(
            list(map(str, argv)),
            env={**env, _MARK_VARIABLE: mark},
            start_new_session=True,
            **options,
        )
    except Exception:
        watch(mark, on=False)
        raise
    child.mark = mark
    watch(child.pid)
    return child


def end_tree(child: Child) -> None:
    """Kill a program and all that it started."""
    kill_tree(child.pid)
    kill_marked(child.mark)
    _reap(child)


def _end_group(child: Child) -> None:
    """Kill what is left of a program, but not a daemon that it has left running."""
    kill_tree(child.pid)
    _reap(child)


def _reap(child: Child) -> None:
    child.wait()
    watch(child.pid, on=False)
    watch(child.mark, on=False)


def run(
    argv: Argv,
    *,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | None = None,
    stdin: bytes = b"",
    stdout: Stream | None = None,
    stderr: Stream | None = None,
) -> Finished:
    """Run a program to its end. Output goes to the given streams, or is kept, up to 64 MiB each.

    A program that cannot be started gives the shell's status for that, 127. A daemon that it
    leaves, as a saver's hook may, stays for later programs and ends with their isolation.
    """
    kept_stdout, kept_stderr = bytearray(), bytearray()
    with ExitStack() as stack:
        source = stack.enter_context(tempfile.TemporaryFile()) if stdin else None
        if source:
            source.write(stdin)
            source.seek(0)
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        try:
            process = spawn(
                argv, env=env, cwd=cwd, stdin=source or nothing, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            return Finished(CANNOT_START, "", f"{error.filename or argv[0]}: {error.strerror}")
        stack.enter_context(process)
        stack.callback(_end_group, process)
        streams = stdout or _keeper(kept_stdout), stderr or _keeper(kept_stderr)
        exit_code = _drain(process, streams, time.monotonic() + timeout)
    return Finished(
        exit_code, kept_stdout.decode(errors="replace"), kept_stderr.decode(errors="replace")
    )


def _keeper(kept: bytearray) -> Stream:
    return lambda chunk: kept.extend(chunk[: MAX_KEPT_BYTES - len(kept)])


def _drain(
    process: subprocess.Popen[bytes], streams: tuple[Stream, Stream], deadline: float
) -> int | None:
    with selectors.DefaultSelector() as selector:
        for pipe, stream in zip((process.stdout, process.stderr), streams, strict=True):
            assert pipe is not None
            selector.register(pipe, selectors.EVENT_READ, stream)
        while selector.get_map() and time.monotonic() < deadline:
            ended = process.poll() is not None
            ready = selector.select(_POLL_SECONDS)
            if ended and not ready:  # a background child holds the pipes open
                break
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 20):
                    key.data(chunk)
                else:
                    selector.unregister(key.fileobj)
    try:
        return process.wait(max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return None
