import json
import subprocess
import sys

import pytest

from tests.frameworks.planted import TINY_FLAGS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("framework", "did you mean 'frameworks'"),
        ("frameworks --trails 3", "--trials"),
        ("frameworks --only langraph", "did you mean 'langgraph'"),
        ("frameworks --trials 0", "trials must be from 1 to 500"),
        ("frameworks -K 1000000", "K must be from 1 to 2000"),
        ("frameworks --adapter nowhere", "no such folder"),
        ("frameworks --out report.md", "name a .json file"),
        ("frameworks --sweep K=1,2 --sweep K=3,4", "twice"),
        ("frameworks --load 0", "--load must be from 1 to 500"),
        ("frameworks --stream --mode A", "add --mode W"),
        ("compare a.json b.json --strict", "leave it out for result files"),
        ("compare bare bare --threshold 0.05", "write 5% or 0.05%"),
        ("compare bare bare --threshold nan", "not from 0%"),
        ("compare bare bare --budget 0", "--budget must be above 0"),
        ("compare bare old.json", "both be result files"),
        ("report missing.json", "missing.json: No such file"),
        ("init adaptor x", "did you mean 'adapter'"),
    ],
)
def test_bad_usage_exits_2_with_one_message_and_writes_nothing(tare, tmp_path, arguments, cause):
    run = tare(*arguments.split())
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == []


def test_help_imports_no_job():
    argv = [sys.executable, "-X", "importtime", "-m", "tare", "--help"]
    run = subprocess.run(argv, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"rich", "msgspec", "tare.frameworks", "tare.tokens", "tare.audit"}


@pytest.mark.slow
def test_a_new_adapter_runs_and_is_never_overwritten(tare, tmp_path):
    assert tare("init", "adapter", "my agent").returncode == 0
    assert tare("init", "adapter", "my agent").returncode == 2
    run = tare(
        "frameworks",
        "--adapter",
        "my agent",
        "--trials=1",
        "--json",
        *TINY_FLAGS,
        "--mode=A",
        "--mode=W",
    )
    rows = json.loads(run.stdout)["results"]
    assert [(x["framework"], x["status"]) for x in rows] == [("my agent", "ok")] * 2
    (result,) = tmp_path.glob(".tare/*/frameworks.json")
    assert tare("report", result).stdout == result.with_suffix(".md").read_text()


def test_doctor_gives_a_remedy_for_all_that_is_missing_and_installs_nothing(tare, tmp_path):
    run = tare("doctor", "--json", env={"TARE_CACHE_DIR": str(tmp_path / "cache")})
    found = json.loads(run.stdout)
    tools = {tool["name"]: tool for tool in found["tools"]}
    assert tools["langgraph"]["state"] == "not set up"
    assert tools["git"]["state"] == "ready"
    assert [tools[name]["role"] for name in ("harbor", "bubblewrap", "codex")] == ["trial"] * 3
    assert all(tool["remedy"] for tool in tools.values() if tool["state"] != "ready")
    assert found["cache"]["bytes"] == 0


def test_doctor_leads_with_how_many_tools_are_ready_and_fits_the_screen(tare, tmp_path):
    cache = str(tmp_path / "cache")
    answer, *lines = tare("doctor", env={"TARE_CACHE_DIR": cache}).stdout.splitlines()
    ready = sum("  ready" in line for line in lines)
    assert answer.startswith(f"{ready} of ") and "tools are ready" in answer
    assert all(len(line) <= 100 for line in lines if cache not in line)
