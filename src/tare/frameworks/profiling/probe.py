"""Runs inside a Python worker, with the standard library alone. probe.mjs is its twin."""

import cProfile
import sys
from typing import Any


def turns(harness: Any, *burst: Any) -> dict[str, Any]:
    """Run one burst under cProfile."""
    profiler = cProfile.Profile()
    record = profiler.runcall(harness.burst, *burst)
    profiler.create_stats()
    # Not by getattr, which would make a lazy module load.
    loaded = [x for x in list(sys.modules.values()) if issubclass(type(x), type(sys))]
    namespaces = [object.__getattribute__(module, "__dict__") for module in loaded]
    modules = {names.get("__file__"): names.get("__name__") for names in namespaces}
    index = {place: number for number, place in enumerate(profiler.stats)}
    functions = [
        {
            "name": name,
            "module": modules.get(file),
            "own_seconds": own,
            "callers": [[index[x], *edge[2:]] for x, edge in callers.items() if x in index],
        }
        for (file, _, name), (_, _, own, _, callers) in profiler.stats.items()
    ]
    standard = [*sys.stdlib_module_names, "sitecustomize", "usercustomize"]
    return {"burst": record, "functions": functions, "standard": standard}
