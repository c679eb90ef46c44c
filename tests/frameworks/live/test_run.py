"""Mode B's outcomes, on the Python floor and on faulty copies of it."""

import math
import shutil

import pytest

from tare.frameworks.adapter import BUNDLED, bundled, load_adapter
from tare.frameworks.job import run_frameworks
from tare.frameworks.live.settings import LiveSettings
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.report import render
from tare.frameworks.result import FrameworksResult
from tare.frameworks.workload import Workload
from tare.results import read_result
from tests.upstream import KEY, REQUEST_USD, error, reply, text

CONVERSATION = [reply()] * 3
"""Two calls, and the closing reply."""


def measure(field=None, trials=2, modes=("B",), out=None, progress=lambda _: None, **settings):
    workload = Workload(N=2, K=2, T=2, trials=trials, warmup=2)
    plan = MatrixPlan(field or [bundled()["bare"]], workload, modes, live=LiveSettings(**settings))
    return run_frameworks(plan, out, progress)


def samples(row, dimension="first-turn-latency"):
    return row.dimensions[dimension].samples


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        folder = shutil.copytree(BUNDLED / "bare", tmp_path / "edited")
        source = (folder / "adapter.py").read_text()
        assert old in source
        (folder / "adapter.py").write_text(source.replace(old, new))
        return load_adapter(folder)

    return edit


@pytest.mark.slow
def test_only_the_trials_are_paid_for_and_none_is_ranked(upstream):
    result = measure(modes=("A", "B"))
    stub, live = result.results
    assert (stub.mode, live.mode, live.status, live.ranked) == ("A", "B", "ok", False)
    assert len(upstream.requests) == live.live.requests == 6
    assert samples(live, "total-cost-usd") == pytest.approx([3 * REQUEST_USD] * 2)
    assert result.live.cost_usd == pytest.approx(6 * REQUEST_USD)
    assert (result.partial, result.all_well) == (False, True)


@pytest.mark.slow
def test_no_other_mode_reaches_the_provider(upstream):
    assert measure(trials=1, modes=("A", "W")).live is None
    assert upstream.requests == []


@pytest.mark.slow
def test_the_models_time_and_the_frameworks_are_told_apart(upstream, edited):
    upstream.latency = 0.3
    ask = "            content = model("
    slow = edited(ask, f"            __import__('time').sleep(0.2)\n{ask}")
    [row] = measure([slow], trials=1).results
    assert samples(row)[0] >= 500 <= samples(row, "per-turn-p50")[0]
    own, share = samples(row, "framework-time")[0], samples(row, "framework-share")[0]
    assert own >= 590
    assert own / (share / 100) - own >= 900


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(401, "authentication_error"), "check ANTHROPIC_API_KEY"),
        (error(429, "rate_limit_error", retry_after="600"), "a wait of 600 s"),
        (error(529, "overloaded_error"), "529 overloaded_error"),
        (reply(cut=True), "no whole reply came"),
    ],
)
def test_a_lasting_fault_stops_every_framework_and_keeps_their_samples(upstream, fault, cause):
    upstream.script, upstream.usual = CONVERSATION * 2, fault
    result = measure([bundled()["bare"], bundled()["bare-node"]])
    assert cause in result.live.stopped
    assert [(x.status, len(samples(x))) for x in result.results] == [("failed", 1)] * 2
    assert len(upstream.requests) <= 6 + 4
    assert render(result).count("1 of 2") == 2
    assert not result.all_well


def test_a_passing_fault_is_overcome_and_reported(upstream):
    upstream.script = [error(529, "overloaded_error"), error(429, "rate_limit", retry_after="0")]
    result = measure(trials=1)
    assert result.all_well
    assert render(result).count("The gateway tried again for bare") == 2


def test_the_run_stops_before_the_limit_is_passed(upstream):
    result = measure(trials=7, max_cost=0.006)
    assert "would pass --max-cost 0.006" in result.live.stopped
    assert len(upstream.requests) * REQUEST_USD == pytest.approx(result.live.cost_usd)
    assert 0.003 < result.live.cost_usd <= 0.006
    assert len(samples(result.results[0])) == 1


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([reply([text("I | won't")])], "the model called no tool; it ended with end_turn"),
        ([reply(), reply([text("done")])], "the model made 1 of the 2 calls"),
        (
            [reply([text("I will")], stop_reason="max_tokens")],
            "cut off at the limit; raise --max-tokens",
        ),
    ],
)
def test_a_model_that_strays_is_not_the_frameworks_fault(upstream, replies, reason):
    upstream.script = CONVERSATION + replies
    result = measure(trials=3)
    [row] = result.results
    assert (row.status, len(samples(row)), result.live.stopped) == ("failed", 1, None)
    assert reason in row.reason


def test_a_model_that_never_stops_calling_is_stopped(upstream):
    upstream.usual = reply(
        [{"type": "tool_use", "id": "t", "name": "tool_00", "input": {"input": "x"}}]
    )
    [row] = measure().results
    assert row.reason == "the model made more calls than the 2 asked for"
    assert len(upstream.requests) == 8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("while True:", "while False:", "never called the model"),
        ('"tools": schemas', '"tools": []', "no request offered the tool"),
        ('functions[block["name"]](**block["input"])', '"bench-1"', "ran 0 times where the model"),
        ('(**block["input"])', '("other")', "an input that the model never gave"),
        ('(**block["input"])', '(**block["input"])[:0]', "never came back"),
        ("TASK}]", 'TASK}, {"role": "assistant", "content": "Hi"}]', "did not begin empty"),
    ],
)
def test_a_framework_that_skips_work_is_invalid_and_the_others_finish(edited, old, new, reason):
    faulty, sound = measure([edited(old, new), bundled()["bare"]], trials=1).results
    assert (faulty.status, faulty.dimensions, sound.status) == ("invalid", {}, "ok")
    assert reason in faulty.reason


def test_an_adapter_without_a_client_is_unavailable_and_costs_nothing(upstream, edited):
    result = measure([edited("def client_model", "def unused")])
    assert (result.results[0].status, result.all_well) == ("unavailable", True)
    assert upstream.requests == []


def test_a_refusal_that_the_framework_swallows_is_still_reported(upstream, edited):
    upstream.usual = error(400, "invalid_request_error", "bad schema")
    [row] = measure([edited('raise RuntimeError(f"HTTP', 'return [] and (f"HTTP')]).results
    assert (row.status, "bad schema" in row.reason) == ("failed", True)


def test_a_model_without_a_price_has_its_tokens_counted_and_its_cost_unknown(upstream):
    result = measure(trials=1, model="home-made", max_cost=math.inf)
    [row] = result.results
    assert {request["model"] for request in upstream.requests} == {"home-made"}
    assert (result.live.cost_usd, result.live.max_cost_usd) == (None, None)
    assert ("total-cost-usd" in row.dimensions, row.live.usage["input_tokens"]) == (False, 1800)
    assert "cost an unknown amount" in render(result)
    assert "| unknown |" in render(result)


@pytest.mark.parametrize(
    ("answered_as", "times", "named"),
    [
        ("claude-haiku-4-5-20251001", 1, "with claude-haiku-4-5 (indicative) cost $0.0024."),
        ("claude-sonnet-4-5", 3, "with claude-sonnet-4-5 in place of claude-haiku-4-5"),
    ],
)
def test_the_price_is_that_of_the_model_that_answered(upstream, answered_as, times, named):
    upstream.usual = reply(model=answered_as)
    result = measure(trials=1)
    assert result.live.cost_usd == pytest.approx(3 * times * REQUEST_USD)
    assert named in render(result)


def test_a_stand_in_without_a_price_is_named_and_gets_none(upstream):
    upstream.usual = reply(model="granite-4.0-350m")
    result = measure(trials=1)
    live, [row] = result.live, result.results
    assert (row.status, "total-cost-usd" in row.dimensions) == ("ok", False)
    assert (live.cost_usd, live.uncounted_usd, live.prices) == (None, 0, "none")
    said = "with granite-4.0-350m in place of claude-haiku-4-5 (indicative) cost an unknown amount."
    assert said in render(result)


def test_the_limit_still_stops_a_stand_in_without_a_price(upstream):
    upstream.usual = reply(model="granite-4.0-350m")
    assert "would pass --max-cost" in measure(trials=7, max_cost=0.006).live.stopped


def test_an_interrupted_run_leaves_its_paid_samples_on_disk(tmp_path):
    def interrupt(message):
        if message.endswith("50%"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure(out=tmp_path / "live.json", progress=interrupt)
    saved = read_result(tmp_path / "live.json", FrameworksResult)
    assert (saved.partial, len(samples(saved.results[0]))) == (True, 1)
    assert "Rounds finished: 1 of 2 in Mode B" in render(saved)


def test_the_key_is_in_nothing_that_a_framework_is_given(upstream, edited, tmp_path):
    upstream.script = [reply(), error(400, "invalid_request_error", f"bad {KEY}")]
    record = tmp_path / "given.txt"
    given = "os.environ, sys.argv, open(sys.argv[2]).read(), response.getheaders(), response.peek()"
    check = "        if response.status != 200:"
    note = f"        import sys; print({given}, file=open({str(record)!r}, 'a'), flush=True)\n"
    result = measure([edited(check, note + check)])
    assert "TARE_TASK" in record.read_text()
    assert "bad [key]" in record.read_text()
    assert KEY not in record.read_text() + repr(result) + render(result)


def test_the_providers_words_stay_text_in_the_report(upstream):
    upstream.usual = error(403, "permission_error", "<script> `x` \x1b[31m")
    report = render(measure())
    assert r"&lt;script&gt; \`x\`" in report
    assert "\x1b" not in report
