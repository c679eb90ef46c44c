"""Making tasks from a repository's commits."""

import os
import re
import shutil
from pathlib import Path

import msgspec

from tare.errors import InputError
from tare.isolation import isolate
from tare.processes import CANNOT_START, scratch_folder
from tare.results import check_writable
from tare.terminal import Progress, quiet
from tare.trial.tasks import dependencies
from tare.trial.tasks.checking import Grading, UnfitCommit, check
from tare.trial.tasks.checkout import Checkout, TestRun, with_own_venv
from tare.trial.tasks.commits import MAX_COMMITS, Commit, candidates, open_repository
from tare.trial.tasks.leaks import InstalledFiles, system_folders
from tare.trial.tasks.prompts import why_prompt_is_thin
from tare.trial.tasks.writing import TaskDraft

LIMIT = 50
"""About what a trial needs to detect a saving of a fifth."""
LEAK = "an installed copy of the project holds the fix"


class Task(msgspec.Struct, frozen=True):
    name: str
    commit: str
    fail_to_pass: int | None
    """How many named tests the fix makes pass. None if the command's status decides."""
    thin_prompt: str
    """Why its prompt should be rewritten, or nothing."""


class LeftOut(msgspec.Struct, frozen=True):
    commit: str
    cause: str
    detail: str


class MadeTasks(msgspec.Struct):
    folder: str
    has_dependencies: bool = False
    tasks: list[Task] = []
    left_out: list[LeftOut] = []


def make_tasks(
    out: str | Path,
    test: str,
    *,
    setup: str = "",
    repo: str | Path = ".",
    limit: int = LIMIT,
    progress: Progress = quiet,
) -> MadeTasks:
    """Write up to `limit` Harbor tasks to `out`, from the newest commits that make one."""
    out, setup = Path(out), with_own_venv(setup.strip())
    _check_options(out, test, limit)
    git = open_repository(Path(repo))
    if next(candidates(git), None) is None:
        raise InputError(
            f"{git.folder}: none of the last {MAX_COMMITS:,} commits changes both source and "
            "tests; if this is a shallow clone, run `git fetch --unshallow`"
        )
    made = MadeTasks(str(out))
    with scratch_folder() as scratch, isolate() as isolation:
        checkout = Checkout(scratch / dependencies.CHECKOUT, isolation.env())
        if setup:
            progress("running --setup")
            checkout.set_up(git, setup)
        maker = _TaskMaker(checkout, test, setup)
        made.has_dependencies = bool(checkout.installed)
        try:
            for commit in candidates(git):
                progress(f"{len(made.tasks)} of {limit} tasks; checking {commit.id[:10]}")
                try:
                    made.tasks.append(maker.make(commit, out))
                except UnfitCommit as unfit:
                    made.left_out.append(LeftOut(commit.id, unfit.cause, unfit.detail))
                if len(made.tasks) == limit:
                    break
        finally:  # the tasks that were made before an interrupt must work too
            if made.tasks and checkout.installed:
                progress("keeping the dependencies")
                dependencies.keep(scratch, checkout.installed, out)
    return made


def _check_options(out: Path, test: str, limit: int) -> None:
    if not test.strip():
        raise InputError("--test is empty; give the command that runs the tests, such as pytest")
    if limit < 1:
        raise InputError("--limit must be at least 1")
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already holds something; name a new folder")
    check_writable(out / "task.toml")


class _TaskMaker:
    def __init__(self, checkout: Checkout, test: str, setup: str) -> None:
        self._checkout, self._test, self._setup = checkout, test, setup
        installed = [checkout.folder / path for path in checkout.installed]
        self._readable = InstalledFiles([*installed, *system_folders()])
        self._seen: dict[str, str] = {}
        """The tasks so far, by their fixes."""
        self._has_run = False

    def make(self, commit: Commit, out: Path) -> Task:
        """Make a task from a commit, with the cheap checks first. Raises `UnfitCommit`."""
        fix = repr([(path, commit.changed_lines(path)) for path in commit.sources])
        if fix in self._seen:
            raise UnfitCommit("another task has the same fix", self._seen[fix])
        if copy := self._readable.copy_of(commit):
            raise UnfitCommit(LEAK, copy.removeprefix(f"{self._checkout.folder}/"))
        name, checkout = _task_name(commit), self._checkout
        with scratch_folder() as scratch:
            draft = TaskDraft(commit, scratch / name)
            grading = self._check(draft)
            draft.write_grader(self._test, grading, checkout.program_folders)
            draft.write_solution()
            draft.write_environment(self._setup, checkout.installed, checkout.program_folders)
            out.mkdir(parents=True, exist_ok=True)
            shutil.move(draft.folder, out / name)
        self._seen[fix] = name
        return Task(name, commit.id, len(grading.fail_to_pass) or None, why_prompt_is_thin(commit))

    def _check(self, draft: TaskDraft) -> Grading:
        for path in self._checkout.installed:
            if os.path.lexists(draft.app / path) or path in draft.commit.paths:
                raise UnfitCommit("it tracks a file that --setup makes", path)

        def run_tests(with_fix: bool, hash_seed: int) -> TestRun:
            self._checkout.reset(draft.app)
            draft.apply(self._checkout.folder, with_fix=with_fix)
            run = self._checkout.run_tests(self._test, hash_seed)
            # Only on the newest commit: an older one may come before the test script did.
            if with_fix and not self._has_run and run.finished.exit_code == CANNOT_START:
                raise InputError(
                    f"--test cannot start: {run.finished.complaint()}; install it with --setup"
                )
            return run

        try:
            return check(run_tests)
        finally:
            self._has_run = True


def _task_name(commit: Commit) -> str:
    words = re.findall(r"[a-z0-9]+", commit.message.partition("\n")[0].lower())
    return "-".join([commit.id[:8], *words])[:32].rstrip("-")
