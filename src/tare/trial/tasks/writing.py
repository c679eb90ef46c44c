"""The files of one Harbor task."""

import json
import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from tare.results import to_json
from tare.trial.tasks import grade
from tare.trial.tasks.checking import Grading
from tare.trial.tasks.checkout import TEST_SECONDS
from tare.trial.tasks.commits import Commit, export, is_test, start_repository
from tare.trial.tasks.dependencies import APP
from tare.trial.tasks.prompts import prompt

AGENT_SECONDS = 1800
"""How long an agent may work on one task. A timeout counts as a failure."""
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_TEST_SCRIPT = f"""#!/bin/bash
mkdir -p /logs/verifier
if cd {APP} && python3 -I /tests/grade.py; then reward=1; else reward=0; fi
echo "$reward" >/logs/verifier/reward.txt
"""


class TaskDraft:
    """A task in the making: first its three sets of files, then the rest once they are checked."""

    def __init__(self, commit: Commit, folder: Path) -> None:
        self.commit, self.folder = commit, folder
        self.app = folder / "environment/app"
        after = folder / "after"
        export(commit.git, commit.parent, self.app)
        export(commit.git, commit.id, after)
        files = commit.git.must("ls-tree", "-r", "-z", "--name-only", commit.id).split("\0")[:-1]
        self._deleted = set(commit.paths) - set(files)
        # Every test is put back for grading, since an agent may have weakened any of them.
        _copy(after, filter(is_test, files), folder / "tests/files")
        _copy(after, set(commit.fix) - self._deleted, folder / "solution/files")
        shutil.rmtree(after)
        start_repository(self.app)

    def apply(self, checkout: Path, *, with_fix: bool) -> None:
        """Do to a copy of the app what the solution, and then the grader, would."""
        if with_fix:
            grade.overlay(self.folder / "solution/files", self._gone(self.commit.fix), checkout)
        grade.overlay(self.folder / "tests/files", self._gone(self.commit.tests), checkout)

    def _gone(self, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if path in self._deleted]

    def write_grader(self, command: str, grading: Grading, programs: Sequence[str]) -> None:
        plan = {"command": command, "path": programs, "deleted": self._gone(self.commit.tests)}
        self._write("tests/grading.json", to_json(plan | grading._asdict()))
        self._write("tests/test.sh", _TEST_SCRIPT)
        shutil.copyfile(grade.__file__, self.folder / "tests/grade.py")

    def write_solution(self) -> None:
        removals = [f"rm -rf -- {shlex.quote(path)}" for path in self._gone(self.commit.fix)]
        copy = "tar -C /solution/files -cf - . | tar -xmf - --no-same-owner"
        script = ["#!/bin/bash", "set -euo pipefail", f"cd {APP}", *removals, copy]
        self._write("solution/solve.sh", "\n".join(script) + "\n")

    def write_environment(
        self, setup: str, installed: Sequence[str], programs: Sequence[str]
    ) -> None:
        image = "node:22" if "node_modules" in installed else "python:3.12"
        lines = [f"FROM {image}", f"COPY app {APP}", f"WORKDIR {APP}"]
        if setup:
            lines.append(f"RUN {json.dumps(['bash', '-c', setup])}")
        self._write("environment/Dockerfile", "\n".join(lines) + "\n")
        self._write("environment/app/.git/info/exclude", "".join(f"/{x}\n" for x in installed))
        settings = [
            'schema_version = "1.4"',
            f'[metadata]\ncommit = "{self.commit.id}"',
            f"[agent]\ntimeout_sec = {AGENT_SECONDS}",
            f"[verifier]\ntimeout_sec = {TEST_SECONDS}",
        ]
        if programs:
            path = ":".join([*(f"{APP}/{folder}" for folder in programs), _SYSTEM_PATH])
            settings.append(f"[environment.env]\nPATH = {json.dumps(path, ensure_ascii=False)}")
        self._write("task.toml", "\n\n".join(settings) + "\n")
        self._write("instruction.md", prompt(self.commit))

    def _write(self, name: str, text: str) -> None:
        file = self.folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8", errors="surrogateescape")
        if file.suffix == ".sh":
            file.chmod(0o755)


def _copy(source: Path, paths: Iterable[str], target: Path) -> None:
    target.mkdir(parents=True)
    for path in paths:
        is_submodule = (source / path).is_dir() and not (source / path).is_symlink()
        if os.path.lexists(source / path) and not is_submodule:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / path, target / path, follow_symlinks=False)
