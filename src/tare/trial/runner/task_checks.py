"""Finding a folder's tasks, and proving each before any money is spent on it."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tare.errors import InputError
from tare.inputs import read_text
from tare.terminal import one_line
from tare.trial.runner.harbor import Harbor, HarborOutcome, SandboxAccess

_NEEDED = ("task.toml", "instruction.md", "tests/test.sh", "solution/solve.sh")


def find_tasks(folder: Path) -> list[Path]:
    """The tasks in a folder. Any file of a task makes one, so that a broken task gets named."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of tasks; `tare tasks` makes one")
    if (folder / "task.toml").exists():
        tasks = [folder.resolve()]
    else:
        inside = sorted(x for x in folder.resolve().iterdir() if not x.name.startswith("."))
        tasks = [x for x in inside if any((x / name).exists() for name in _NEEDED)]
    if not tasks:
        raise InputError(f"{folder}: no folder in it holds a task.toml; `tare tasks` makes tasks")
    for task in tasks:
        try:
            str(task).encode()
        except UnicodeEncodeError:
            raise InputError(f"{os.fsencode(task)!r}: this path is not UTF-8; rename it") from None
    return tasks


def sound_tasks(tasks: Sequence[Path], flaws: Mapping[str, str]) -> list[Path]:
    sound = [task for task in tasks if not flaws[task.name]]
    if not sound:
        causes = "; ".join(f"{task.name}: {flaws[task.name]}" for task in tasks[:3])
        raise InputError(f"no task can be used. {causes}")
    return sound


def digest(task: Path) -> str:
    """A hash of all of a task's files, which tells whether a trial is still the same."""
    total = hashlib.sha256(os.fsencode(task.name))
    for path in sorted(task.rglob("*")):
        total.update(b"\0" + os.fsencode(path.relative_to(task)) + b"\0")
        if path.is_symlink():
            total.update(os.fsencode(path.readlink()))
        elif path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def flaw_in_files(task: Path) -> str:
    """What is wrong with the task at a glance, or nothing."""
    if missing := [name for name in _NEEDED if not (task / name).is_file()]:
        return f"it has no {missing[0]}"
    # Harbor reads these outside the sandbox, and would hand the agent what a link points to.
    read_outside = [task / "instruction.md", task / "task.toml", task / "environment/app"]
    for folder in (task / "tests", task / "solution"):
        read_outside += [folder, *folder.rglob("*")]
    for path in read_outside:
        if not Path(os.path.realpath(path)).is_relative_to(task.resolve()):
            return f"{path.relative_to(task)} is a link that leads out of the task"
    try:
        return "" if read_text(task / "instruction.md").strip() else "its instruction.md is empty"
    except InputError as error:
        return str(error)


def flaw_in_runs(task: Path, harbor: Harbor, access: SandboxAccess, logs: Path) -> str:
    """Check that a task fails untouched and passes with its solution. Return any flaw."""
    try:
        untouched = harbor.run(task, {"name": "nop"}, access, logs / f"{task.name}.untouched")
    except InputError as error:
        return str(error)
    if untouched.reward is None:
        return _cause("its tests give no reward", untouched, logs / f"{task.name}.untouched")
    if untouched.solved:
        return "its tests pass before any work is done"
    solved = harbor.run(task, {"name": "oracle"}, access, logs / f"{task.name}.solved")
    if not solved.solved:
        return _cause("its tests fail with its own solution", solved, logs / f"{task.name}.solved")
    return ""


def _cause(what: str, outcome: HarborOutcome, folder: Path) -> str:
    if outcome.agent_execution is None:
        return f"it cannot be started ({outcome.exception_info})"
    printed = folder / "verifier/test-stdout.txt"
    lines = printed.read_text(errors="replace").strip().splitlines() if printed.is_file() else []
    detail = one_line(lines[-1])[-200:] if lines else outcome.exception_info
    return f"{what} ({detail})" if detail else what
