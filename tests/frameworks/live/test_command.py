"""`tare frameworks --mode B` on the real frameworks, against the loopback upstream."""

import json

import pytest

from tare.frameworks.adapter import bundled
from tare.frameworks.workload import SYSTEM
from tests.upstream import KEY, REQUEST_USD, error, reply

pytestmark = pytest.mark.field

TINY = ["--mode", "B", "--trials", 1, "--warmup", 1, "-T", 2]
DEFAULT_FIELD = {name for name, adapter in bundled().items() if adapter.settings.default}


def assert_pinned(requests):
    assert requests
    for sent in requests:
        assert (sent["model"], sent["max_tokens"], sent["temperature"]) == (
            "claude-haiku-4-5",
            64,
            0,
        )
        assert SYSTEM in json.dumps(sent)


def test_the_default_field_is_measured_on_the_pinned_settings(tare, upstream, tmp_path):
    done = tare("frameworks", *TINY, "--endpoint", upstream.url, "--out", "live.json")
    assert done.returncode == 0, done.stdout + done.stderr
    result, report = ((tmp_path / name).read_text() for name in ("live.json", "live.md"))
    rows = {row["framework"]: row for row in json.loads(result)["results"]}
    assert set(rows) == DEFAULT_FIELD
    for row in rows.values():
        assert row["dimensions"]["total-cost-usd"]["median"] == pytest.approx(3 * REQUEST_USD)
    assert_pinned(upstream.requests)
    assert rows["bare"]["live"]["enforced"] == []
    assert "temperature set to 0 (was not set)" in rows["ruflo"]["live"]["enforced"]
    assert "The gateway changed ruflo" in report
    for shown in done.stdout, report:
        assert "(indicative)" in shown
        assert "Winner" not in shown
    assert KEY not in result + report + done.stdout + done.stderr


@pytest.mark.parametrize("name", sorted(set(bundled()) - DEFAULT_FIELD))
def test_the_rest_of_the_field(tare, upstream, name):
    done = tare("frameworks", *TINY, "--endpoint", upstream.url, "--only", name, "--json")
    [row] = json.loads(done.stdout)["results"]
    assert (row["status"], row["reason"]) == ("ok", None)
    assert_pinned(upstream.requests)


def as_the_newest_models(request):
    """What Anthropic's migration guides list as a 400 on Sonnet 5.6."""
    sent = request.json
    rules = {
        "`temperature` is deprecated for this model.": sent.get("temperature", 1) != 1,
        '"thinking.type" is not supported for this model.': "thinking" in sent,
        "This model does not support assistant message prefill.": (
            sent["messages"][-1]["role"] == "assistant"
        ),
    }
    words = next((words for words, is_broken in rules.items() if is_broken), None)
    return (error(400, "invalid_request_error", words) if words else reply())(request)


def test_the_newest_models_take_all_but_a_closing_assistant_message(tare, upstream):
    upstream.usual = as_the_newest_models
    flags = ["--model", "claude-sonnet-5-6", "--max-cost", "inf", "--max-tokens", 500]
    field = ["--only", "langgraph", "--only", "crewai"]
    done = tare("frameworks", *TINY, *flags, *field, "--endpoint", upstream.url, "--json")
    result = json.loads(done.stdout)
    rows = {row["framework"]: row for row in result["results"]}
    assert rows["langgraph"]["reason"] is None
    assert "refuses to switch it off" in rows["langgraph"]["live"]["enforced"][-1]
    assert rows["crewai"]["reason"].startswith("the model refuses a request that ends with")
    assert (result["live"]["max_tokens"], result["live"]["temperature"]) == (500, 1)
    assert {sent["max_tokens"] for sent in upstream.requests} == {500}


def test_own_prices_are_used_and_kept_in_the_result(tare, upstream, tmp_path):
    rates = "input = 1e6\noutput = 1e6\ncache_read = 1e6\ncache_write = 1e6\n"
    (tmp_path / "prices.toml").write_text(f'["claude-haiku-4-5"]\n{rates}')
    flags = [*TINY, "--only", "bare", "--max-cost", "inf", "--prices", "prices.toml"]
    done = tare("frameworks", *flags, "--endpoint", upstream.url, "--json", "--out", "live.json")
    result = json.loads(done.stdout)
    assert result["live"]["cost_usd"] == sum(result["results"][0]["live"]["usage"].values())
    assert [x["rates"]["input"] for x in result["prices"]] == [1e6]
    (tmp_path / "prices.toml").unlink()
    assert tare("report", "live.json").stdout == (tmp_path / "live.md").read_text()


def test_a_wrong_key_is_tried_once_and_exits_1_with_the_result_written(tare, upstream, tmp_path):
    wrong = "sk-wrong-dummy"
    flags = [*TINY, "--only", "bare", "--only", "bare-node", "--out", "live.json"]
    done = tare("frameworks", *flags, "--endpoint", upstream.url, env={"ANTHROPIC_API_KEY": wrong})
    assert (done.returncode, len(upstream.requests)) == (1, 1)
    assert done.stdout.count("401 authentication_error") == 1
    assert wrong not in done.stdout + done.stderr + (tmp_path / "live.json").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-cost", "2"], "add --mode B"),
        (["--max-tokens", "99"], "--max-tokens applies to Mode B"),
        ([*TINY, "--max-tokens", "0"], "must be from 1 to"),
        ([*TINY, "--max-cost", "0"], "more than 0 dollars"),
        ([*TINY, "--model", "home-made"], "no price is known"),
        ([*TINY, "--endpoint", "127.0.0.1"], "must be an address"),
        ([*TINY, "--sweep", "T=1,2"], "apply to Modes A and W"),
    ],
)
def test_a_faulty_flag_is_refused_before_any_work(tare, upstream, tmp_path, flags, cause):
    done = tare("frameworks", *flags)
    assert (done.returncode, upstream.requests, list(tmp_path.iterdir())) == (2, [], [])
    assert cause in done.stderr
