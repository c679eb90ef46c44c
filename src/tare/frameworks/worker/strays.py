"""Runs inside a Python worker that stands for a git revision, with the standard library alone."""

import json
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


def strays(harness: Any, work_tree: str) -> list[str]:
    """The loaded modules that are the work tree's code, or an installed copy of it."""
    installed = set()
    for package in distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        source = Path(unquote(urlsplit(origin.get("url", "")).path)).resolve()
        is_copy = "dir_info" in origin and not origin["dir_info"].get("editable")
        if is_copy and source.is_relative_to(work_tree):
            installed |= {Path(str(file.locate())).resolve() for file in package.files or ()}
    checkout, found = Path(harness.settings["moved"][1]).resolve(), []
    for name, module in list(sys.modules.items()):
        # Not by getattr, which would make a lazy module load.
        names = object.__getattribute__(module, "__dict__") if type(module) is type(sys) else {}
        if not (file := names.get("__file__")):
            continue
        path = Path(file).resolve()
        if path.parent == Path(__file__).resolve().parent:  # tare itself may be in the work tree
            continue
        is_library = "site-packages" in path.parts or "/lib/python3" in str(path)
        is_own = path.is_relative_to(work_tree) and not (
            is_library or path.is_relative_to(checkout)
        )
        if is_own or path in installed:
            found.append(name)
    return sorted(found)
