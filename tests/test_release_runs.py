"""Adapters, savers and calls written against a release really run."""

import json
import os
import shutil
import sys
from datetime import date

import pytest

from tare import api
from tests.release import RELEASE, check_promise, printed_keys
from tests.tokens.repositories import repository

SCENARIOS = """
[[scenario]]
id = "find"
ask = "Where is the invoice defined?"
run = "grep -Hn Invoice billing.py"
symbol = "Invoice"
expect = [["billing.py", "class Invoice"]]

[[scenario]]
id = "repeats"
ask = "How did it end?"
run = "yes waiting | head -n 300; echo finished"
expect = ["finished"]
"""
RELEASE_0_2 = RELEASE.with_name("0.2.0")
RELEASE_0_3 = RELEASE.with_name("0.3.0")
ARMS = ["baseline.json", "stack.json", "only-definitions.json", "only-0-1-0.json"]


def test_released_adapters_run_with_every_option(tmp_path):
    heard = []
    result = api.frameworks(
        only=[],
        adapters=[RELEASE / "adapter", RELEASE / "client-adapter"],
        modes=["A", "W"],
        N=2,
        K=3,
        T=2,
        trials=1,
        warmup=1,
        seed=1,
        sweeps=[],
        profile=False,
        out=tmp_path / "matrix.json",
        progress=heard.append,
    )
    statuses = {(row.framework, row.mode): row.reason or row.status for row in result.results}
    assert statuses["adapter", "A"] == "ok"
    assert statuses["client-adapter", "A"] == statuses["client-adapter", "W"] == "ok"
    assert result.results[0].dimensions["single-turn-dispatch"].median > 0
    assert heard
    assert api.load(tmp_path / "matrix.json") == result


def test_released_savers_run_with_every_option(tmp_path, tare):
    (tmp_path / "s.toml").write_text(SCENARIOS)
    baseline, stack, *ablation = api.tokens(
        repo=repository(tmp_path / "repo", {"billing.py": "class Invoice:\n    pass\n"}),
        scenarios=tmp_path / "s.toml",
        savers=[RELEASE / "coded-saver", RELEASE / "saver.toml"],
        host="raw",
        tokenizer="bytes/4",
        model="claude-haiku-4-5",
        ablate=True,
        repeat=2,
        seed=1,
        out=tmp_path / "out",
        progress=lambda line: None,
    )
    assert ablation
    assert {name: x.status for name, x in stack.savers.items()} == {
        "definitions": "ok",
        "0-1-0": "ok",
    }
    assert [(x.saver, len(x.calls), x.miss) for x in stack.scenarios] == [
        ("definitions", 3, "facts"),
        ("0-1-0", 1, None),
    ]
    assert stack.totals.input_tokens < baseline.totals.input_tokens
    arms = [tmp_path / "out" / name for name in ARMS]
    summary = json.loads(tare("report", "--json", *arms).stdout)
    # No scenario decides a verdict any more, so this list keeps its key and has no items.
    assert all(x["rests_on"] == [] for x in summary["contribution"]["verdicts"])
    items = "tokens.contribution.verdicts[].rests_on[]"
    check_promise("ablation", [*printed_keys("tokens", summary), items])


def test_a_released_adapter_streams_under_load():
    sizes = {"N": 2, "K": 3, "T": 2, "trials": 1, "warmup": 1}
    result = api.frameworks(
        only=[], adapters=[RELEASE_0_2 / "adapter"], stream=True, load=2, **sizes
    )
    [row] = result.results
    assert row.status == "ok", row.reason
    assert {"stream-chunk", "load-delay"} <= set(row.dimensions)


def test_a_released_proxy_runs_at_released_prices(tmp_path):
    (tmp_path / "s.toml").write_text(SCENARIOS)
    baseline, stack = api.tokens(
        repo=repository(tmp_path / "repo", {"billing.py": "class Invoice:\n    pass\n"}),
        scenarios=tmp_path / "s.toml",
        savers=[RELEASE_0_2 / "proxy-saver"],
        model="my-model",
        prices=RELEASE_0_2 / "prices.toml",
    )
    assert stack.savers["proxy-saver"].status == "ok"
    assert stack.totals.input_tokens < baseline.totals.input_tokens / 5
    assert [(x.model, x.rates.cache_write_1h) for x in stack.prices] == [("my-model", 6)]


def test_a_released_suites_recording_replays_with_a_verdict_for_each_test(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE_0_3 / "suite", tmp_path / "suite"))
    for name in [x for x in os.environ if x.startswith(("PYTEST_XDIST", "COV_CORE"))]:
        monkeypatch.delenv(name)
    command = [sys.executable, "-m", "pytest", "-q", "orders.py"]
    result = api.replay(RELEASE_0_3 / "suite.tare", command)
    assert [test.verdict for test in result.tests.values()] == ["same", "same"]
    assert result.passed


def test_released_runs_get_the_verdict_that_they_got():
    [then] = api.load(RELEASE_0_3 / "trial.json").arms.values()
    [now] = api.judge_trial(RELEASE_0_3 / "runs.csv").arms.values()
    assert (now.verdict, now.tasks) == (then.verdict, then.tasks)
    assert (now.low, now.high) == pytest.approx((then.low, then.high))


def test_an_audit_takes_every_option(tmp_path):
    usage = {"input_tokens": 120, "output_tokens": 7}
    message = {"id": "m", "role": "assistant", "model": "claude-haiku-4-5", "usage": usage}
    row = {"type": "assistant", "uuid": "u", "sessionId": "s", "requestId": "r", "cwd": "/shop"}
    row |= {"timestamp": "2026-01-02T12:00:00Z", "message": {**message, "content": []}}
    (tmp_path / "s.jsonl").write_text(json.dumps(row) + "\n")
    result = api.audit(
        [tmp_path], since=date(2026, 1, 1), project="shop", totals_only=True, replay=False
    )
    assert json.loads(api.to_json(result))["totals"]["output_tokens"] == 7
