"""Child programs. Each has a time limit, and its whole process tree ends with it."""

from tare.processes.children import (
    CANNOT_START,
    Child,
    Finished,
    Stream,
    end_tree,
    last_lines,
    run,
    shell_status,
    spawn,
)
from tare.processes.deadline import DeadlineExceeded, deadline
from tare.processes.guardian import kill_strays
from tare.processes.guardian_client import scratch_folder, watch

__all__ = [
    "CANNOT_START",
    "Child",
    "DeadlineExceeded",
    "Finished",
    "Stream",
    "deadline",
    "end_tree",
    "kill_strays",
    "last_lines",
    "run",
    "scratch_folder",
    "shell_status",
    "spawn",
    "watch",
]
