"""What `--setup` installed: kept once beside the tasks, and mounted read-only in each sandbox.

A setup writes its own folder's path into scripts and editable installs. So the sandbox gets that
path too, as a link to `/app`, and an editable install then finds the task's code and no other.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from tare.errors import InputError
from tare.inputs import read_text
from tare.results import to_json

FOLDER = ".dependencies"
APP = "/app"
CHECKOUT = "app"
"""The folder that the setup runs in, within its scratch folder."""


class Mount(NamedTuple):
    source: Path
    target: str


class _Manifest(msgspec.Struct):
    scratch: str
    """Where the setup ran."""
    paths: list[str]
    """What it added to the checkout."""


def keep(scratch: Path, paths: Sequence[str], tasks: Path) -> None:
    """Move what the setup left in `scratch` to the folder of tasks, without the project's code."""
    kept, checkout = tasks / FOLDER, scratch / CHECKOUT
    for path in paths:
        (kept / "installed" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(checkout / path, kept / "installed" / path)
    shutil.rmtree(checkout)
    shutil.copytree(scratch, kept / "scratch", symlinks=True)
    (kept / "scratch" / CHECKOUT).symlink_to(APP)
    (kept / "manifest.json").write_text(to_json(_Manifest(str(scratch), list(paths))))
    (kept / ".gitignore").write_text("*\n")


def mounts(task: Path) -> list[Mount]:
    """What a task's sandbox must mount read-only, once it has `/app` and `/tmp`."""
    kept = task.resolve().parent / FOLDER
    file = kept / "manifest.json"
    if not file.exists():
        return []
    try:
        manifest = msgspec.json.decode(read_text(file), type=_Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"{file}: {error}; make the tasks again") from error
    found = [Mount(kept / "scratch", manifest.scratch)]
    found += [Mount(kept / "installed" / path, f"{APP}/{path}") for path in manifest.paths]
    for source, target in found:
        # Tasks may come from anyone, and must not bring the user's files into the sandbox.
        if not source.resolve().is_relative_to(kept) or ".." in PurePosixPath(target).parts:
            raise InputError(f"{file}: {source} leads out of {kept}; make the tasks again")
    return found
