"""The `Bash` and `Read` tools, before any host has cut their output."""

import time
from collections.abc import Mapping
from pathlib import Path

from tare import processes
from tare.hosts.capture import Capture
from tare.inputs import MIB


def run_shell(
    command: str, output: Capture, *, cwd: Path, env: Mapping[str, str], timeout: float
) -> int | None:
    """Write stdout and stderr as they come. Returns the exit status, or None at the limit."""
    argv, write = ["bash", "-c", f"exec 2>&1; {command}"], output.write
    finished = processes.run(argv, env=env, cwd=cwd, timeout=timeout, stdout=write, stderr=write)
    write(finished.stderr.encode())  # why bash itself could not start
    return None if finished.exit_code is None else processes.shell_status(finished.exit_code)


def read_lines(
    path: Path, output: Capture, *, offset: int = 1, limit: int | None = None, timeout: float
) -> int | None:
    """Write each line as number, tab, text. Returns 0, 1 on an error, or None at the limit."""
    if not path.is_file():
        output.write(b"File does not exist." if not path.exists() else b"Not a regular file.")
        return 1
    deadline = time.monotonic() + timeout
    number, at_start = 1, True
    try:
        with path.open("rb") as file:
            while (limit is None or number < offset + limit) and (part := file.readline(MIB)):
                if number >= offset:
                    output.write(b"%d\t%s" % (number, part) if at_start else part)
                at_start = part.endswith(b"\n")
                if at_start:
                    number += 1
                if time.monotonic() > deadline:
                    return None
    except OSError as error:
        output.write(str(error.strerror).encode())
        return 1
    return 0
