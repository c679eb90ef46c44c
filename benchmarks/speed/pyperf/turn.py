"""One turn of an adapter, timed by pyperf. ../gate.py runs this in the adapter's environment."""

import json
import os
import runpy
import sys
from functools import cache
from typing import Any

import pyperf


@cache
def rig() -> Any:
    """Built on first use, so that pyperf's manager does not pay for importing the framework."""
    worker = runpy.run_path(os.environ["WORKER"])
    settings = json.loads(os.environ["SETTINGS"])
    sys.path[:0] = settings["import_paths"]
    adapter = worker["load_module"]("adapter", settings["entry"])
    return worker["Rig"](settings, adapter, adapter.stub_model)


def turns(loops: int) -> float:
    drill = {"name": "turn", "body": "time_one", "arguments": [], "agents": 1, "calls": 1}
    drill["kind"] = {"streams": False}
    return float(sum(x["run"] for x in rig().burst(drill, loops, 0, 0)["readings"]))


pyperf.Runner().bench_time_func("turn", turns)
