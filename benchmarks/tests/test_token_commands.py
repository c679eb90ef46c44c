"""The token benchmark's commands, run as they are written."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.field

ROOT = Path(__file__).resolve().parents[2]
COUNTER = ROOT / "benchmarks/scripts/token_counter.py"
REPORTER = ROOT / "benchmarks/scripts/generate_report.py"


def run(*argv, cwd=ROOT, stdin="", status=0):
    finished = subprocess.run(
        list(map(str, argv)), cwd=cwd, input=stdin, capture_output=True, encoding="utf-8"
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


def generate_report(folder, baseline, stack, status=0):
    files = ["--baseline", baseline, "--stack", stack, "--out", "benchmarks/reports/report.md"]
    return run(sys.executable, REPORTER, *files, cwd=folder, status=status)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Both arms, run on a clone so that the results of the checkout stay as they are."""
    folder = tmp_path_factory.mktemp("benchmark") / "clone"
    run("git", "clone", "--quiet", ROOT, folder)
    for mode in ("baseline", "stack"):
        options = ["--mode", mode, "--out", f"benchmarks/results/{mode}.json", "--repo", folder]
        run("bash", ROOT / "benchmarks/run_benchmark.sh", *options, cwd=folder)
    return folder


def result(clone, mode):
    return json.loads((clone / f"benchmarks/results/{mode}.json").read_bytes())


@pytest.mark.parametrize("mode", ["baseline", "stack"])
def test_an_arm_answers_every_scenario_and_its_totals_add_up(clone, mode):
    arm = result(clone, mode)
    assert (arm["mode"], arm["token_source"]) == (mode, "estimated")
    assert [x["id"] for x in arm["scenarios"] if x["status"] == "failed"] == []
    for side in ("input_tokens", "output_tokens"):
        parts = arm["standing"][side] + sum(x[side] for x in arm["scenarios"])
        assert arm["totals"][side] == parts > 0


def test_the_stack_records_the_versions_of_its_savers(clone):
    savers = result(clone, "stack")["savers"]
    assert all(savers[name]["version"] for name in ("rtk", "context-mode", "graphify"))


def test_the_report_shows_the_totals_of_both_arms_and_a_chart(clone):
    generate_report(clone, "benchmarks/results/baseline.json", "benchmarks/results/stack.json")
    report = (clone / "benchmarks/reports/report.md").read_text(encoding="utf-8")
    for mode in ("baseline", "stack"):
        assert f"{result(clone, mode)['totals']['input_tokens']:,}" in report
    assert "```mermaid" in report
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


def test_a_missing_result_is_named(tmp_path):
    assert "before.json" in generate_report(tmp_path, "before.json", "after.json", 2).stderr


def test_standard_input_is_counted():
    counted = run(sys.executable, COUNTER, stdin="héllo wörld 日本語 🙂")
    assert counted.stdout == "8\testimated\t-\n"


def test_files_are_counted_and_summed(tmp_path):
    (tmp_path / "a b.txt").write_text("<|endoftext|>")
    (tmp_path / "long.txt").write_text("a" * 100_000)
    lines = run(sys.executable, COUNTER, "a b.txt", "long.txt", cwd=tmp_path).stdout.splitlines()
    assert [line.split("\t")[::2] for line in lines] == [
        ["7", "a b.txt"],
        ["12500", "long.txt"],
        ["12507", "total"],
    ]


def test_a_missing_file_is_named():
    assert "nowhere.txt" in run(sys.executable, COUNTER, "nowhere.txt", status=2).stderr
