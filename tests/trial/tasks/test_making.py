"""`tare tasks` on small repositories, with the real git and pytest."""

import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tare import api
from tare.trial.tasks import SAMPLE
from tare.trial.tasks.commits import is_test
from tare.trial.tasks.dependencies import mounts
from tare.trial.tasks.making import LEAK

PYTHON = shlex.quote(sys.executable)
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q"
BROKEN = "def double(number):\n    return number + 2\n"
FIXED = "def double(number):\n    return number * 2  # the secret fix\n"
OLD_TESTS = "import calc\ndef test_two(): assert calc.double(2) == 4\ndef test_never(): assert 0\n"
NEW_TESTS = OLD_TESTS + "def test_three(): assert calc.double(3) == 6\n"
MESSAGE = (
    "Make double multiply\n\nIt added two, which is right for the number two and for no other."
)


def git(folder, *arguments):
    argv = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
    return subprocess.check_output(argv, cwd=folder, text=True, errors="replace")


def commit(repo, message, files):
    repo.mkdir(exist_ok=True)
    git(repo, "init", "-q")
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).unlink() if text is None else (repo / name).write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)


@pytest.fixture
def repo(tmp_path):
    repo = tmp_path / "my repo"
    start = {"calc.py": BROKEN, "old one.py": "", ".gitattributes": "tests export-ignore\n"}
    start["pytest.ini"] = "[pytest]\naddopts = --exitfirst\n"
    commit(repo, "Start", start | {"tests/test_calc.py": OLD_TESTS})
    fix = {"calc.py": FIXED, "old one.py": None, "tests/test_calc.py": NEW_TESTS}
    commit(repo, f"{MESSAGE}\n\nSigned-off-by: Someone", fix)
    return repo


def reward(task, scratch, *, solve=False, files=None):
    """Runs the task's own scripts, with the sandbox's folders moved under `scratch`."""
    shutil.rmtree(scratch, ignore_errors=True)
    for folder in ("environment/app", "tests", "solution"):
        shutil.copytree(task / folder, scratch / Path(folder).name)
    for name, text in (files or {}).items():
        (scratch / "app" / name).write_text(text)
    for script in ["solution/solve.sh"] * solve + ["tests/test.sh"]:
        text = (task / script).read_text()
        for folder in ("/app", "/tests", "/solution", "/logs"):
            for before in " >=":
                text = text.replace(before + folder, f"{before}{scratch}{folder}")
        subprocess.run(["bash", "-c", text], check=True, capture_output=True)
    return int((scratch / "logs/verifier/reward.txt").read_text())


@pytest.mark.parametrize("task", sorted(SAMPLE.iterdir()), ids=lambda task: task.name)
def test_a_sample_task_fails_untouched_and_passes_with_its_solution(task, tmp_path):
    assert [reward(task, tmp_path, solve=solve) for solve in (False, True)] == [0, 1]


def test_a_commit_becomes_a_task_that_is_graded_by_its_named_tests(repo, tare, tmp_path):
    run = tare("tasks", "--out=tasks", f"--test={PYTEST}", "--repo", repo)
    assert run.stdout.startswith("Made 1 task in tasks from 1 commit.\n"), run.stderr
    (task,) = tmp_path.glob("tasks/*-make-double-multiply")
    grading = json.loads((task / "tests/grading.json").read_text())
    assert grading["fail_to_pass"] == ["tests.test_calc::test_three"]
    assert grading["pass_to_pass"] == ["tests.test_calc::test_two"]
    assert (task / "instruction.md").read_text().endswith(f"{MESSAGE}\n")

    scratch = tmp_path / "sandbox"
    assert reward(task, scratch) == 0
    assert reward(task, scratch, files={"tests/test_calc.py": "def test_three(): pass"}) == 0
    assert reward(task, scratch, files={"calc.py": "def double(number): return 6"}) == 0
    assert reward(task, scratch, files={"calc.py": "import os; os._exit(0)"}) == 0
    assert reward(task, scratch, solve=True) == 1
    assert not (scratch / "app/old one.py").exists()

    app = task / "environment/app"
    objects = git(app, "cat-file", "--batch-all-objects", "--batch")
    assert "number + 2" in objects and "secret" not in objects and "test_three" not in objects
    assert git(app, "status", "--short") == git(repo, "status", "--short") == ""


def test_any_other_command_goes_by_its_status_and_unfit_commits_say_why(tmp_path):
    repo = tmp_path / "repo"
    commit(repo, "Start", {"word": "a", "tests/run.sh": "true"})
    for message, word, test in (
        ("Use b", "b", "grep -q b word"),
        ("Back to a", "a", "true"),
        ("Use b again", "b", "grep -q b word"),
        ("Flaky", "c", 'grep -q c word && [ "$PYTHONHASHSEED" = 1 ]'),
        ("Broken", "d", "false"),
    ):
        commit(repo, message, {"word": word, "tests/run.sh": test})
    made = api.make_tasks(tmp_path / "tasks", "sh tests/run.sh", repo=repo)
    assert [each.cause for each in made.left_out] == [
        "the fix makes no failing test pass",
        "the tests' outcome varies between runs",
        "the tests pass without the fix",
        "another task has the same fix",
    ]
    (task,) = made.tasks
    assert (task.fail_to_pass, task.thin_prompt) == (None, "has only 3 words")
    folder = tmp_path / "tasks" / task.name
    assert [reward(folder, tmp_path / "box", solve=solve) for solve in (False, True)] == [0, 1]


def test_a_prompt_that_omits_a_name_which_the_tests_use_is_flagged(repo, tmp_path):
    files = {
        "calc.py": FIXED + "def thrice(number): return 3 * number\n",
        "tests/test_new.py": "from calc import thrice\ndef test_it(): assert thrice(2) == 6\n",
    }
    commit(repo, "Add a way to multiply a number by three, since so many callers need it", files)
    (task,) = api.make_tasks(tmp_path / "tasks", PYTEST, repo=repo, limit=1).tasks
    assert task.thin_prompt == "does not name thrice, which the tests use"


@pytest.mark.parametrize(
    "setup",
    [
        "mkdir -p deps/lib && cp calc.py deps/lib",
        f"mkdir dist && {PYTHON} -m zipfile -c dist/calc.whl calc.py",
        "tar czf calc.tgz calc.py",
    ],
)
def test_an_installed_copy_of_the_fix_makes_no_task(repo, tare, tmp_path, setup):
    run = tare("tasks", "--out=tasks", "--test=false", "--setup", setup, "--repo", repo)
    assert (run.returncode, LEAK in run.stdout) == (1, True)
    assert not (tmp_path / "tasks").exists()


def test_the_setups_files_are_kept_for_mounting_without_the_projects_code(repo, tmp_path):
    setup = f"{PYTHON} -m venv --without-pip .venv && .venv/bin/python -c 'import calc'"
    test = "python -c 'import calc, sys; assert \".venv\" in sys.prefix and calc.double(3) == 6'"
    out = tmp_path / "tasks"
    task = out / api.make_tasks(out, test, setup=setup, repo=repo).tasks[0].name
    scratch, *pythons, venv = mounts(task)
    assert (scratch.source / "app").readlink() == Path("/app")
    assert venv.target == "/app/.venv"
    python = (venv.source / "bin/python").readlink()
    assert any(python.is_relative_to(x) for x in ["/usr", *(x.target for x in pythons)])
    assert not list((out / ".dependencies").rglob("calc.*"))
    settings = tomllib.loads((task / "task.toml").read_text())
    assert settings["environment"]["env"]["PATH"].startswith("/app/.venv/bin:")


def test_a_mount_cannot_lead_out_of_the_dependencies(tmp_path):
    kept = tmp_path / ".dependencies"
    assert mounts(tmp_path / "task") == []
    (kept / "installed").mkdir(parents=True)
    (kept / "installed/keys").symlink_to(tmp_path)
    (kept / "manifest.json").write_text(json.dumps({"scratch": "/tmp/x", "paths": ["keys"]}))
    with pytest.raises(api.InputError, match="leads out of"):
        mounts(tmp_path / "task")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"setup": "echo no such package >&2; false"}, "--setup failed: no such package"),
        ({"test": "no-such-runner"}, "--test cannot start"),
        ({"limit": 0}, "at least 1"),
        ({"out": "my repo"}, "already holds something"),
        ({"repo": "."}, "not a git repository"),
    ],
)
def test_bad_input_is_refused_with_its_cause(repo, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.InputError, match=cause):
        api.make_tasks(**{"out": "tasks", "test": "true", "repo": repo} | options)


def test_tests_are_told_from_source():
    tests = ["tests/a.py", "pkg/test_a.py", "a_test.go", "src/a.spec.ts", "conftest.py"]
    assert all(map(is_test, tests))
    assert not any(map(is_test, ["src/click/testing.py", "latest.py", "contest/a.py"]))
