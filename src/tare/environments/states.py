"""What is set up and what is not, for `tare doctor`. Nothing is installed."""

from pathlib import Path
from typing import Literal

import msgspec

from tare.environments import packages
from tare.environments.store import is_complete


class ToolStatus(msgspec.Struct, frozen=True):
    """One row of `tare doctor`."""

    name: str
    role: str
    state: Literal["ready", "not set up", "damaged", "unavailable"]
    version: str = ""
    origin: str = ""
    remedy: str = ""


def status(name: str, role: str, folder: Path, package: str | None, command: str) -> ToolStatus:
    """The state of the environment that `folder` describes, which `command` would set up."""
    root = packages.root_of(folder)
    if not is_complete(root):
        return _missing(name, role, root, command)
    version = package and packages.Environment(root, ()).version(package)
    return ToolStatus(name, role, "ready", version or "")


def runtime_statuses() -> list[ToolStatus]:
    found = []
    for spec in (packages.PYTHON, packages.NODE):
        name, root = spec.partition("=")[0], packages.runtime_root(spec)
        records = [x.stem.split("-")[1] for x in root.glob(f"conda-meta/{name}-[0-9]*.json")]
        if is_complete(root):
            found.append(ToolStatus(name, "runtime", "ready", "".join(records), "conda-forge"))
        else:
            found.append(_missing(name, "runtime", root, "tare run"))
    return found


def _missing(name: str, role: str, root: Path, command: str) -> ToolStatus:
    if root.exists():
        return ToolStatus(name, role, "damaged", remedy=f"run `{command}`")
    return ToolStatus(name, role, "not set up", remedy=f"run `{command}`")
