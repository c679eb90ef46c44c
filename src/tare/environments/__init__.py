"""Locked environments for the programs under test, kept in the user's cache folder.

A folder describes one with any of these files:

    requirements.txt                 Python packages, on Python 3.12; the lock of requirements.in
    package.json, package-lock.json  Node packages, on Node 22; an .npmrc beside them is used
    conda.txt                        conda-forge packages, one a line
"""

from tare.environments.packages import Environment, ensure, is_ready, node_runtime, python_runtime
from tare.environments.states import ToolStatus, runtime_statuses, status
from tare.environments.store import cache_size, cached, clear_cache
from tare.locations import cache_folder

__all__ = [
    "Environment",
    "ToolStatus",
    "cache_folder",
    "cache_size",
    "cached",
    "clear_cache",
    "ensure",
    "is_ready",
    "node_runtime",
    "python_runtime",
    "runtime_statuses",
    "status",
]
