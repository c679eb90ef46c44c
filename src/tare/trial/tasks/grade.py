"""Grades a task. It is copied into each one, so it uses the standard library alone.

tare checks a commit with these same functions, so a task is graded as it was checked.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree


def overlay(files: Path, deleted: Iterable[str], app: Path) -> None:
    """Put `files` in place of whatever `app` has under their names."""
    for name in deleted:
        remove(app / name)
    for source in sorted(files.rglob("*")):
        target = app / source.relative_to(files)
        if source.is_symlink() or not source.is_dir():
            remove(target)
            shutil.copy(source, target, follow_symlinks=False)
        elif target.is_symlink() or not target.is_dir():
            remove(target)
            target.mkdir()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def variables(report: Path, hash_seed: int = 1) -> dict[str, str]:
    """The variables that make pytest list each test in `report`, and go on past a broken file."""
    options = f"--junitxml={shlex.quote(str(report))} --continue-on-collection-errors --maxfail=0"
    return {
        "PYTEST_ADDOPTS": options,
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def read_report(report: Path) -> dict[str, bool]:
    """Whether each test passed. One that was skipped is left out."""
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return {}
    passed: dict[str, bool] = {}
    for case in cases:
        name, marks = f"{case.get('classname')}::{case.get('name')}", {x.tag for x in case}
        if "skipped" not in marks:
            passed[name] = passed.get(name, True) and not marks & {"failure", "error"}
    return passed


def is_solved(tests: Path, app: Path) -> bool:
    plan = json.loads((tests / "grading.json").read_text(encoding="utf-8"))
    overlay(tests / "files", plan["deleted"], app)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        path = os.pathsep.join([*(str(app / x) for x in plan["path"]), os.environ["PATH"]])
        env = {**os.environ, **variables(report), "PATH": path}
        status = subprocess.run(["bash", "-c", plan["command"]], cwd=app, env=env).returncode
        passed = read_report(report)
    if not plan["fail_to_pass"]:
        return status == 0
    return all(passed.get(name) for name in plan["fail_to_pass"] + plan["pass_to_pass"])


if __name__ == "__main__":
    sys.exit(not is_solved(Path(__file__).resolve().parent, Path.cwd()))
