import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tare.errors import InputError
from tare.frameworks.compare.files import compare_files
from tare.frameworks.compare.report import print_comparison, render_comparison
from tare.frameworks.compare.sides import open_side
from tare.frameworks.dimensions import TURN
from tare.frameworks.workload import Workload
from tare.results import to_json
from tests.frameworks.planted import TINY_FLAGS, made_up_result, made_up_row, plant

SLOWED = """
    import app
    def build(model, tools):
        run = plain_build(model, tools)
        return lambda: (app.DELAY and time.sleep(app.DELAY), run())
"""


@pytest.fixture
def history(tmp_path):
    """A repository whose last commit slows the code that the adapter imports."""

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    plant(tmp_path, "my agent", SLOWED, 'import_paths = [".."]')
    for delay in (0, 0.02):
        (tmp_path / "app.py").write_text(f"DELAY = {delay}\n")
        git("add", ".")
        git("commit", "-qm", f"Wait {delay}")
    return git


def test_a_slower_revision_trips_the_gate_and_the_repository_is_untouched(tare, history):
    run = tare("compare", "my agent@HEAD~1", "my agent@HEAD", "--budget=30", "--json", *TINY_FLAGS)
    result = json.loads(run.stdout)
    assert result["pairs"][0]["dimensions"][TURN]["ratio"] > 20
    assert (run.returncode, result["tripped"], result["partial"]) == (1, True, False)
    assert history("status", "--porcelain") == b""


@pytest.mark.parametrize(
    ("revision", "cause"), [("nope", "no such revision"), ("HEAD~2", "not in that revision")]
)
def test_a_faulty_revision_names_the_cause(tmp_path, history, revision, cause):
    with ExitStack() as stack, pytest.raises(InputError, match=cause):
        open_side(f"{tmp_path}/my agent@{revision}", stack)


@pytest.mark.parametrize("text", ["bare", "bare@HEAD"])
def test_a_folder_never_stands_in_for_the_bundled_framework_of_its_name(tare, tmp_path, text):
    plant(tmp_path, "bare", "time.sleep(0.3)")
    run = tare("compare", text, "./bare")
    assert run.returncode == 2
    assert f"write ./{text} for the folder" in run.stderr


def test_an_inconclusive_run_never_fails(tare, tmp_path):
    plant(tmp_path, "slow", "time.sleep(0.3)")
    run = tare("compare", "bare", "slow", "--budget=0.1", "--out=c.json", *TINY_FLAGS)
    assert run.returncode == 0
    assert "Inconclusive: 7 of 7" in run.stdout
    assert "Raise --budget" in run.stderr
    assert tare("report", "c.json").stdout == (tmp_path / "c.md").read_text()


def test_a_side_that_skips_the_work_fails_instead_of_winning(tare, tmp_path):
    plant(tmp_path, "cheat", "def build(model, tools): return lambda: None")
    run = tare("compare", "bare", "cheat", *TINY_FLAGS)
    assert run.returncode == 1
    assert "NEW: invalid: a run never called the model" in run.stdout


def saved(path: Path, factor, **fields):
    samples = [factor * x for x in (10, 10.2, 9.9, 10.1, 9.8)]
    path.write_text(to_json(made_up_result(made_up_row("mine", samples), **fields)))
    return path


def test_separate_runs_inform_and_never_fail(tmp_path, capsys):
    result = compare_files(saved(tmp_path / "a.json", 1), saved(tmp_path / "b.json", 2), 0.05)
    change = result.pairs[0].dimensions[TURN]
    assert (change.ratio, change.verdict, result.passed) == (2, "slower", True)
    print_comparison(result)
    assert "cannot fail the gate" in capsys.readouterr().out
    assert "| single-turn-dispatch | slower | 10.0 ms | 20.0 ms | 2.000× |" in render_comparison(
        result
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"workload": Workload(K=5)}, "workloads"), ({"platform": "darwin-arm64"}, "platforms")],
)
def test_unlike_runs_are_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"unlike {cause}"):
        compare_files(saved(tmp_path / "a.json", 1), saved(tmp_path / "b.json", 1, **fields), 0.05)
