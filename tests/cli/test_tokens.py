import json
import sys
from pathlib import Path

import pytest

from tare.results import read_result
from tare.tokens.result import TokensResult, require_alike
from tests.release import RELEASE
from tests.tokens.repositories import repository, snapshot
from tests.tokens.runs import saver_file, scenario_file


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "my répo", {"notes.txt": "needle\n"})


@pytest.fixture
def tokens(tare, repo, tmp_path):
    saver = saver_file(tmp_path, "keeps", "filter", "cat")

    def run(*arguments, command="cat notes.txt"):
        file = scenario_file(tmp_path, {"notes": {"run": command, "expect": ["needle"]}})
        return tare("tokens", "--scenarios", file, "--with", saver, *arguments, cwd=repo)

    return run


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.slow
def test_by_default_it_writes_only_under_dot_tare(tokens, repo):
    before = snapshot(repo)
    finished = tokens()
    assert finished.returncode == 0, finished.stderr
    (folder,) = (repo / ".tare").glob("*-tokens")
    assert names(folder) == ["baseline.json", "stack.json", "token-savings.md"]
    assert finished.stdout.endswith(f"Report: .tare/{folder.name}/token-savings.md\n")
    assert {path: x for path, x in snapshot(repo).items() if ".tare" not in path.parts} == before


@pytest.mark.slow
def test_with_no_scenarios_named_it_derives_them_and_says_so(tare, repo, tmp_path):
    finished = tare("tokens", "--repo", repo, "--mode", "baseline", "--out", "baseline.json")
    assert finished.returncode == 0, finished.stderr
    result = read_result(tmp_path / "baseline.json", TokensResult)
    assert (result.workload.name, result.workload.derived) == ("my répo", True)
    assert result.totals.total > 0
    keeps = saver_file(tmp_path, "keeps", "filter", "cat")
    finished = tare("tokens", "--repo", repo, "--with", keeps, "--out", "out")
    for text in (finished.stdout, (tmp_path / "out/token-savings.md").read_text()):
        assert "derived from the repository" in text


@pytest.mark.slow
def test_ablation_writes_a_file_for_each_arm_and_keeps_earlier_results(tokens, tmp_path):
    out = tmp_path / "out"
    tokens("--out", out)
    earlier = (out / "stack.json").read_text()
    summary = json.loads(tokens("--out", out, "--ablate", "--repeat", 2, "--json").stdout)
    assert summary["total"]["saved"] == summary["standing"]["saved"] < 0
    assert summary["contribution"]
    assert summary["spread"]
    assert {"only-keeps.json", "without-keeps.json"} < set(names(out))
    assert [path.read_text() for path in out.glob("history/stack-*")] == [earlier]


@pytest.mark.slow
def test_one_arm_goes_to_one_file_with_a_warning_if_that_changes_the_tree(tokens, repo, tmp_path):
    outside = tokens("--mode", "stack", "--out", tmp_path / "stack.json")
    inside = tokens("--mode", "baseline", "--out", "baseline.json")
    assert json.loads((tmp_path / "stack.json").read_text())["mode"] == "stack"
    assert json.loads((repo / "baseline.json").read_text())["savers"] == {}
    assert "have git ignore it" in inside.stderr
    assert "warning" not in outside.stderr


def test_a_failed_scenario_exits_1_with_the_results_written(tokens, tmp_path):
    finished = tokens("--out", tmp_path / "out", command="echo hay")
    assert finished.returncode == 1
    assert "needle" in (tmp_path / "out/token-savings.md").read_text()


@pytest.mark.slow
def test_an_mcp_config_is_priced_on_each_host(tokens, tmp_path):
    program = Path(__file__).parents[1] / "hosts/catalogue_server.py"
    config = tmp_path / ".mcp.json"
    server = {"command": sys.executable, "args": [str(program)]}
    config.write_text(json.dumps({"mcpServers": {"small": server}}))
    costs = json.loads(tokens("--mcp-config", config, "--json").stdout)["server_costs"]
    plain = {cost["host"]: cost["tokens"] for cost in costs if cost["router"] is None}
    assert 0 < plain["codex"] < plain["raw"] > plain["claude-code"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "claude"], "did you mean 'claude-code'"),
        (["--with", "rkt"], "did you mean 'rtk'"),
        (["--tokenizer", "o200"], "did you mean 'o200k'"),
        (["--mode", "stak"], "did you mean 'stack'"),
        (["--mode", "stack", "--ablate"], "cannot go with --mode"),
        (["--sample", "--repo", "."], "give one"),
        (["--repeat", "0"], "from 1 to 100"),
        (["--model", "no-such-model"], "no price is known"),
        (["--prices", "missing.toml"], "missing.toml"),
        (["--history", RELEASE / "audit.json"], "make one with `tare audit"),
        (["--out", "both.json"], "names a folder"),
        (["--mode", "stack", "--out", "."], "is a folder"),
        (["--mcp-config", "missing.json"], "missing.json"),
        ([], "repository"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(tare, tmp_path, arguments, message):
    finished = tare("tokens", *arguments)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert message in finished.stderr
    assert len(finished.stderr.splitlines()) == 1
    assert names(tmp_path) == []


@pytest.mark.field
def test_two_runs_of_the_sample_agree_within_one_per_cent_of_the_baseline(tare, tmp_path):
    for mode, out in (([], "out"), (["--mode", "stack"], "again.json")):
        finished = tare("tokens", "--sample", *mode, "--out", out)
        assert finished.returncode == 0, finished.stderr
    files = ("out/baseline.json", "out/stack.json", "again.json")
    baseline, stack, again = (read_result(tmp_path / file, TokensResult) for file in files)
    require_alike(baseline, again)
    assert {"rtk", "context-mode", "graphify"} <= {scenario.saver for scenario in stack.scenarios}
    assert abs(stack.totals.total - again.totals.total) <= baseline.totals.total / 100
