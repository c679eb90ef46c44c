"""`tare tokens` with the real savers, standing in small repositories of awkward shapes."""

import json

import pytest

from tests.tokens.repositories import change_times, git, repository
from tests.tokens.scenarios.shapes import JAVASCRIPT, ODD_NAMES, C

pytestmark = pytest.mark.field


def without_commits(folder):
    return repository(folder, JAVASCRIPT, commit=False)


def odd_names(folder):
    return repository(folder / "mon dépôt", ODD_NAMES)


def subfolder_of_a_worktree(folder):
    main = repository(folder / "main", {f"native/{name}": text for name, text in C.items()})
    git(main, "worktree", "add", "../linked")
    return folder / "linked/native"


@pytest.mark.parametrize("make", [without_commits, odd_names, subfolder_of_a_worktree])
def test_every_saver_is_measured_and_only_the_results_are_written(tare, tmp_path, make):
    folder = make(tmp_path)
    before = change_times(tmp_path)
    finished = tare("tokens", cwd=folder)
    assert finished.returncode == 0, finished.stdout + finished.stderr

    written = {path for path, time in change_times(tmp_path).items() if before.get(path) != time}
    assert {path for path in written if ".tare" not in path.parts} == {folder}
    (stack,) = folder.glob(".tare/*/stack.json")
    scenarios = json.loads(stack.read_bytes())["scenarios"]
    answered_by = {x["saver"] for x in scenarios if x["status"] == "ok"}
    assert {"rtk", "context-mode", "graphify"} <= answered_by


def test_a_folder_that_is_no_repository_exits_2_and_stays_empty(tare, tmp_path):
    finished = tare("tokens")
    assert finished.returncode == 2
    assert finished.stderr.count("\n") == 1
    assert "not a git repository" in finished.stderr
    assert list(tmp_path.iterdir()) == []
