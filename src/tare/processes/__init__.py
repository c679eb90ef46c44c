"""Child programs. Each has a time limit, and its whole process tree ends with it."""

from tare.processes.children import Finished, Stream, end_tree, run, spawn
from tare.processes.deadline import DeadlineExceeded, deadline
from tare.processes.guardian import kill_strays
from tare.processes.guardian_client import scratch_folder, watch

__all__ = [
    "DeadlineExceeded",
    "Finished",
    "Stream",
    "deadline",
    "end_tree",
    "kill_strays",
    "run",
    "scratch_folder",
    "spawn",
    "watch",
]
