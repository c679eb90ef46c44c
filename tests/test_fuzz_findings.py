"""What fuzzing found: each input once gave a traceback, a hang or a wrong figure with no word."""

import json
import os
import re
import sys

import pytest

from tare import api
from tare.trial.runner.plan import make_trial_plan
from tare.trial.tasks.dependencies import mounts
from tests.histories.sample_files import BILLED, FOLDER
from tests.release import RELEASE
from tests.trial.judge.jobs import step, write_run
from tests.trial.runner.tasks import make_task


def job_with(tmp_path, file, key, value):
    """Two arms on two tasks, with one value replaced in one file of the last run."""
    for task in "ab":
        for arm in "baseline", "changed":
            agent = {"env": {"TARE_ARM": arm}}
            run = write_run(tmp_path / "job", f"{arm}-{task}", task, [step()], agent=agent)
    text, found = re.subn(rf'"{key}": [^,}}]+', f'"{key}": {value}', (run / file).read_text())
    assert found == 1
    (run / file).write_bytes(text.encode(errors="surrogateescape"))
    return api.judge_trial(tmp_path / "job")


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("n_output_tokens", -(10**6)),
        ("n_cache_tokens", -1),
        ("n_input_tokens", 10**400),
        ("started_at", '"9999-12-31T23:59:59-23:59"'),
        ("timeout_multiplier", "[" * 5000 + "]" * 5000),
        ("task_name", '"caf\udce9"'),
    ],
    ids=["negative output", "negative reads", "huge", "no real time", "nested", "not UTF-8"],
)
def test_a_harbor_run_with_an_impossible_result_is_named_and_left_out(tmp_path, key, value):
    result = job_with(tmp_path, "result.json", key, value)
    assert len(result.runs) == 3
    assert "changed-b/result.json" in result.notes[-1]


@pytest.mark.parametrize("value", [-1, 10**400], ids=["negative", "huge"])
def test_a_harbor_run_with_an_impossible_trajectory_is_priced_from_its_totals(tmp_path, value):
    result = job_with(tmp_path, "agent/trajectory.json", "cache_creation_input_tokens", value)
    assert [run.requests for run in result.runs] == [1, 1, 1, 0]
    assert "only total tokens" in result.notes[0]


def test_a_context_larger_than_any_window_does_not_hang_the_search_for_a_window(tmp_path):
    text = (FOLDER / "gemini-cli-0.38.2.json").read_text()
    (tmp_path / "a.json").write_text(text.replace('"input": 9270', f'"input": {10**12}'))
    result = api.audit([tmp_path], replay=False)
    assert result.totals.tokens > 10**12


@pytest.mark.parametrize(
    ("sample", "key"),
    [
        ("pi-1.11.0.jsonl", "cacheRead"),
        ("pi-1.11.0.jsonl", "cacheWrite"),
        ("opencode-1.19.5.json", "cache"),
        ("opencode-2.2.5.json", "write"),
    ],
)
def test_a_missing_count_of_the_cache_is_never_read_as_zero(tmp_path, sample, key):
    (tmp_path / "renamed.json").write_text((FOLDER / sample).read_text().replace(key, "other"))
    known = "gemini-cli-0.38.2.json"
    result = api.audit([tmp_path, FOLDER / known], totals_only=True)
    assert result.totals.requests == BILLED[known][1]
    assert "at least" in api.report(result)


@pytest.mark.parametrize("sample", ["copilot-cli-1.0.73.jsonl", "copilot-cli-1.0.102.jsonl"])
@pytest.mark.parametrize("key", ["cacheReadTokens", "cacheWriteTokens", "outputTokens"])
def test_a_count_that_copilot_left_out_is_never_read_as_zero(tmp_path, sample, key):
    (tmp_path / "renamed.json").write_text((FOLDER / sample).read_text().replace(key, "other"))
    result = api.audit([tmp_path, FOLDER / "gemini-cli-0.38.2.json"], totals_only=True)
    assert "at least" in api.report(result)


@pytest.mark.parametrize(
    ("agent", "text", "cause"),
    [
        ("claude-code", '{"autoCompactWindow": NaN}', "cannot hold"),
        ("claude-code", '{"autoCompactWindow": 1e999}', "cannot hold"),
        ("claude-code", r'{"model": "\ud800"}', "cannot hold"),
        ("codex", "tool_output_token_limit = inf", "cannot hold"),
        ("codex", "since = 2026-01-01", "cannot hold"),
        ("codex", f"tool_output_token_limit = {'9' * 5000}", "not valid TOML"),
    ],
    ids=["NaN", "too large", "half an emoji", "inf", "a date", "overlong"],
)
def test_settings_that_would_not_reach_the_agent_unchanged_are_refused(
    tmp_path, agent, text, cause
):
    (tmp_path / "settings").write_text(text)
    with pytest.raises(api.InputError, match=cause):
        make_trial_plan(sample=True, agent=agent, settings=[tmp_path / "settings"])


def test_a_models_name_that_is_not_utf_8_has_no_price():
    with pytest.raises(api.InputError, match="no price is known"):
        make_trial_plan(sample=True, what_ifs=["effort=low"], model=os.fsdecode(b"caf\xe9"))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows no such name")
def test_a_task_whose_name_is_not_utf_8_is_refused(tmp_path):
    make_task(tmp_path).rename(tmp_path / os.fsdecode(b"caf\xe9"))
    with pytest.raises(api.InputError, match="not UTF-8; rename it"):
        make_trial_plan(tmp_path, what_ifs=["effort=low"])


def test_a_manifest_of_dependencies_with_an_impossible_path_is_refused(tmp_path):
    (tmp_path / ".dependencies").mkdir()
    manifest = {"scratch": "/tmp/setup", "paths": ["a\0b"]}
    (tmp_path / ".dependencies/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(api.InputError, match="make the tasks again"):
        mounts(make_task(tmp_path))


@pytest.mark.parametrize(("key", "value"), [("plain", 10**12), ("runs", 10**30)])
def test_a_trials_result_with_a_figure_that_no_report_could_show_is_refused(tmp_path, key, value):
    text = (RELEASE.with_name("0.3.0") / "trial.json").read_text()
    (tmp_path / "edited.json").write_text(re.sub(rf'"{key}": [-\d.e]+', f'"{key}": {value}', text))
    with pytest.raises(api.InputError, match=rf"\.{key}: Expected"):
        api.load(tmp_path / "edited.json")
