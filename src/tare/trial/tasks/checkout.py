"""A scratch checkout, in which the setup runs once and each commit's tests run after it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tare import processes
from tare.errors import InputError
from tare.git import Git
from tare.trial.tasks import grade
from tare.trial.tasks.commits import export, start_repository

SETUP_SECONDS = 3600
TEST_SECONDS = 900
"""A commit's tests run four times to check it, so a slower suite is no use for making tasks."""
_OF_THE_CALLER = ("VIRTUAL_ENV", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "GIT_DIR", "GIT_WORK_TREE")
"""These would send the setup to the user's own environment or repository."""


class TestRun(NamedTuple):
    finished: processes.Finished
    passed: dict[str, bool]
    """Each test by name, if the command ran pytest."""


def with_own_venv(setup: str) -> str:
    """Give a bare `pip install` a virtual environment, or it would change the user's Python."""
    if re.search(r"\bpip3?\s+install\b", setup) and not re.search(r"venv|virtualenv", setup):
        return f"python3 -m venv .venv && . .venv/bin/activate && {setup}"
    return setup


class Checkout:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self._env = folder, env
        self.installed: list[str] = []
        """What the setup added."""
        folder.mkdir()

    def set_up(self, git: Git, command: str) -> None:
        """Run the user's own command at HEAD, with their variables, for their registries."""
        export(git, "HEAD", self.folder)
        own = start_repository(self.folder)
        env = {name: value for name, value in os.environ.items() if name not in _OF_THE_CALLER}
        argv = ["bash", "-c", command]
        finished = processes.run(argv, env=env, cwd=self.folder, timeout=SETUP_SECONDS)
        if not finished.ok:
            raise InputError(f"--setup failed: {finished.complaint()}")
        added = [Path(name) for name in own.names("ls-files", "--others", "--directory")]
        # Compiled files beside the source are of HEAD, and so hold every fix.
        self.installed = [str(path) for path in added if "__pycache__" not in path.parts]

    @property
    def program_folders(self) -> list[str]:
        """The folders that go on PATH, as those of an activated environment would."""
        folders = [f"{x}/bin" for x in self.installed if (self.folder / x / "pyvenv.cfg").exists()]
        if "node_modules" in self.installed:
            folders.append("node_modules/.bin")
        return folders

    def reset(self, tree: Path) -> None:
        """Hold `tree` and what was installed, and nothing that an earlier run left."""
        self._clear(self.folder)
        grade.overlay(tree, (), self.folder)

    def _clear(self, folder: Path) -> None:
        for path in folder.iterdir():
            name = str(path.relative_to(self.folder))
            if any(kept.startswith(f"{name}/") for kept in self.installed):
                self._clear(path)
            elif name not in self.installed:
                grade.remove(path)

    def run_tests(self, command: str, hash_seed: int) -> TestRun:
        folders = [str(self.folder / folder) for folder in self.program_folders]
        with processes.scratch_folder() as scratch:
            report = scratch / "report.xml"
            env = {**self._env, **grade.variables(report, hash_seed)}
            env["PATH"] = os.pathsep.join([*folders, os.environ.get("PATH", env["PATH"])])
            argv = ["bash", "-c", command]
            finished = processes.run(argv, env=env, cwd=self.folder, timeout=TEST_SECONDS)
            return TestRun(finished, grade.read_report(report))
