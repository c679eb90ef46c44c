"""One turn of an adapter, timed by pyperf. ../gate.py runs this in the adapter's environment."""

import json
import os
import runpy
import sys
from functools import cache
from typing import Any

import pyperf


@cache
def harness() -> Any:
    """Built on first use, so that pyperf's manager does not pay for importing the framework."""
    worker = runpy.run_path(os.environ["WORKER"])
    settings = json.loads(os.environ["SETTINGS"])
    sys.path[:0] = settings["import_paths"]
    adapter = worker["load_module"]("adapter", settings["entry"])
    return worker["Harness"](settings, adapter, adapter.stub_model)


def turns(loops: int) -> float:
    operation = {"name": "turn", "body": "time_one", "arguments": [], "agents": 1, "calls": 1}
    operation["kind"] = {"streams": False}
    return float(sum(x["run"] for x in harness().burst(operation, loops, 0, 0)["readings"]))


pyperf.Runner().bench_time_func("turn", turns)
