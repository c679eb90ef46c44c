"""What `--setup` installed: kept once beside the tasks, and mounted read-only in each sandbox.

A setup writes its own folder's path into scripts and editable installs. So the sandbox gets that
path too, as a link to `/app`, and an editable install then finds the task's code and no other.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple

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


_PathText = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z")]


class _Manifest(msgspec.Struct):
    scratch: _PathText
    """Where the setup ran."""
    paths: list[_PathText]
    """What it added to the checkout."""
    pythons: list[_PathText] = []
    """The installations that its virtual environments need, and that no sandbox shows."""


def keep(scratch: Path, paths: Sequence[str], tasks: Path) -> None:
    """Move what the setup left in `scratch` to the folder of tasks, without the project's code."""
    kept, checkout = tasks / FOLDER, scratch / CHECKOUT
    prefixes = {_pin_python(checkout / path, scratch) for path in paths}
    pythons = sorted(prefix for prefix in prefixes if prefix)
    for number, prefix in enumerate(pythons):
        _copy_python(prefix, kept / f"python-{number}")
    for path in paths:
        (kept / "installed" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(checkout / path, kept / "installed" / path)
    shutil.rmtree(checkout)
    shutil.copytree(scratch, kept / "scratch", symlinks=True)
    (kept / "scratch" / CHECKOUT).symlink_to(APP)
    manifest = _Manifest(str(scratch), list(paths), list(map(str, pythons)))
    (kept / "manifest.json").write_text(to_json(manifest), encoding="utf-8")
    (kept / ".gitignore").write_text("*\n")


def _pin_python(venv: Path, scratch: Path) -> Path | None:
    """Point a virtual environment straight at its Python, past links that a sandbox lacks.

    Gives that Python's installation, unless the sandbox will have it anyway.
    """
    settings, python = venv / "pyvenv.cfg", (venv / "bin/python").resolve()
    if not settings.is_file():
        return None
    for link in (venv / "bin").glob("python*"):
        if link.is_symlink():
            link.unlink()
            link.symlink_to(python)
    lines = settings.read_text(encoding="utf-8").splitlines()
    home = next((x.partition("=")[2].strip() for x in lines if x.startswith("home")), "")
    folder = Path(home).resolve() if python.is_relative_to(venv) else python.parent
    lines = [f"home = {folder}", *(line for line in lines if not line.startswith("home"))]
    settings.write_text("\n".join(lines) + "\n", encoding="utf-8")
    is_shown = folder.is_relative_to("/usr") or folder.is_relative_to(scratch)
    return None if is_shown else folder.parent


def _copy_python(prefix: Path, copy: Path) -> None:
    """The interpreter and its libraries. Its packages stay behind: one could be the project."""
    left_behind = shutil.ignore_patterns("site-packages", "test", "*.a", "*.opt-?.pyc")
    shutil.copytree(prefix / "lib", copy / "lib", symlinks=True, ignore=left_behind)
    (copy / "bin").mkdir()
    for program in (prefix / "bin").glob("python*"):
        shutil.copy2(program, copy / "bin", follow_symlinks=False)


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
    found += [Mount(kept / f"python-{n}", prefix) for n, prefix in enumerate(manifest.pythons)]
    found += [Mount(kept / "installed" / path, f"{APP}/{path}") for path in manifest.paths]
    for source, target in found:
        # Tasks may come from anyone, and must not bring the user's files into the sandbox.
        if not source.resolve().is_relative_to(kept) or ".." in PurePosixPath(target).parts:
            raise InputError(f"{file}: {source} leads out of {kept}; make the tasks again")
    return found
