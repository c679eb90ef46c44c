"""Child programs. Each has a time limit, and its whole process tree ends with it."""

from tare.processes.children import Finished, Stream, end_tree, run, spawn
from tare.processes.deadline import Overdue, deadline
from tare.processes.guard import scratch_folder, watch
from tare.processes.guardian import kill_strays

__all__ = [
    "Finished",
    "Overdue",
    "Stream",
    "deadline",
    "end_tree",
    "kill_strays",
    "run",
    "scratch_folder",
    "spawn",
    "watch",
]
