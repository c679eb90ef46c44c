"""The framework benchmark's commands, run as they are written."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.field

ROOT = Path(__file__).resolve().parents[2]
TINY = ["--trials", "1", "--warmup", "1", "-N", "2", "-K", "3", "-T", "2"]
MATRIX = "benchmarks/run-sota-matrix.mjs"
PUBLISHED = "docs/benchmarks/sota-matrix.json"
COMPARATORS = {
    "langgraph": ("run.py", "requirements.txt", "1.2.1"),
    "autogen": ("run.py", "requirements.txt", "0.4.9"),
    "crewai": ("run.py", "requirements.txt", "0.80.0"),
    "ruflo": ("run.mjs", "package-lock.json", "3.10.46"),
}


@pytest.fixture(scope="module")
def node():
    """The system's Node, or tare's own on a machine that has none."""
    if found := shutil.which("node"):
        return found
    program = "from tare.environments import node_runtime; print(node_runtime())"
    return run(ROOT / "tare", "--python", "-c", program, cwd=ROOT).stdout.strip()


@pytest.fixture
def copy(tmp_path):
    """The scripts in a checkout of their own, so that the published matrix stays as it is."""
    folder = tmp_path / "a checkout é"
    for name in ("benchmarks/shared", "benchmarks/scripts"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / MATRIX, folder / MATRIX)
    (folder / "tare").symlink_to(ROOT / "tare")
    return folder


@pytest.fixture
def published(copy):
    """The folder of the real published matrix, copied into that checkout."""
    return shutil.copytree((ROOT / PUBLISHED).parent, (copy / PUBLISHED).parent)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(*argv, cwd, status=0):
    finished = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, encoding="utf-8")
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def test_the_fixture_is_the_specified_one(node, tmp_path):
    tools = json.loads(run(node, ROOT / "benchmarks/shared/tool-fixture.mjs", cwd=tmp_path).stdout)
    assert [tool["name"] for tool in tools] == [f"tool_{index:02}" for index in range(50)]
    assert tools[7] == {
        "name": "tool_07",
        "description": "Benchmark tool 07 — echoes its input.",
        "parameters": {
            "type": "object",
            "properties": {"input": {"type": "string"}},
            "required": ["input"],
        },
    }


def test_a_first_matrix_runs_modes_a_and_w_into_the_docs(node, copy, tmp_path):
    run(node, copy / MATRIX, "--only", "bare", *TINY, cwd=tmp_path)
    result = json.loads((copy / PUBLISHED).read_bytes())
    assert [(x["mode"], x["status"]) for x in result["results"]] == [("A", "ok"), ("W", "ok")]
    assert result["workload"] == {"N": 2, "K": 3, "T": 2, "trials": 1, "warmup": 1}
    assert "bare" in (copy / "docs/benchmarks/sota-matrix.md").read_text(encoding="utf-8")


def test_a_smaller_run_leaves_the_published_matrix_and_says_where_it_is(node, copy, published):
    before = files_in(published)
    finished = run(node, MATRIX, "--only", "bare", *TINY, "--json", cwd=copy)
    assert files_in(published) == before
    [kept] = (copy / "benchmarks/results").glob("*.json")
    assert json.loads(kept.read_bytes()) == json.loads(finished.stdout)
    assert kept.with_suffix(".md").exists()
    assert "The published matrix stays as it is: this run lacks" in finished.stderr
    assert f"This run is in {kept}" in finished.stderr
    ignored = "".join(f"{x.relative_to(copy)}\n" for x in kept.parent.iterdir())
    assert run("git", "check-ignore", *ignored.splitlines(), cwd=ROOT).stdout == ignored


def test_an_interrupted_run_is_saved_and_not_published(node, copy):
    argv = [node, MATRIX, "--only", "bare", *TINY, "--trials", "100"]
    with subprocess.Popen(
        argv, cwd=copy, stderr=subprocess.PIPE, encoding="utf-8", start_new_session=True
    ) as process:
        while process.poll() is None and not any(copy.glob("benchmarks/results/*.json")):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130, said
    assert "this run did not finish" in said
    assert not (copy / "docs").exists()


def test_an_explicit_out_replaces_the_published_matrix(node, copy, published):
    run(node, MATRIX, "--only", "bare", *TINY, "--out", PUBLISHED, cwd=copy)
    rows = json.loads((copy / PUBLISHED).read_bytes())["results"]
    assert {row["framework"] for row in rows} == {"bare"}
    assert not any(copy.glob("benchmarks/results/*"))


def test_live_adds_mode_b_and_a_later_out_wins(node, copy):
    (copy / "tare").unlink()  # a launcher that only echoes, so that nothing can be paid for
    (copy / "tare").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (copy / "tare").chmod(0o755)
    passed = run(node, MATRIX, "--live", "--out", "a b.json", cwd=copy).stdout.splitlines()
    assert [x for x in passed if x.startswith("--mode")] == ["--mode=A", "--mode=W", "--mode=B"]
    assert passed[-2:] == ["--out", "a b.json"]


def test_a_wrong_flag_keeps_its_message_and_exit_status(node, copy):
    assert "--trails" in run(node, MATRIX, "--trails", "7", cwd=copy, status=2).stderr
    assert not (copy / "docs").exists()


@pytest.mark.parametrize("name", COMPARATORS)
def test_a_comparator_measures_its_pinned_release_alone(node, tmp_path, name):
    script, _, version = COMPARATORS[name]
    command = node if script.endswith(".mjs") else sys.executable
    path = ROOT / "benchmarks/comparators" / name / script
    finished = run(command, path, "--mode", "A", *TINY, "--json", cwd=tmp_path)
    [row] = json.loads(finished.stdout)["results"]
    assert (row["framework"], row["version"], row["status"]) == (name, version, "ok")


@pytest.mark.parametrize("name", COMPARATORS)
def test_a_comparator_links_to_the_lock_that_is_installed(name):
    lock = COMPARATORS[name][1]
    link = ROOT / "benchmarks/comparators" / name / lock
    assert link.samefile(ROOT / "src/tare/frameworks/adapters" / name / lock)
