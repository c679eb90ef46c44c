"""A model's faults. granite.json holds replies of granite-4.0-350m (Q8_0), from llama.cpp 9222."""

import json
from pathlib import Path

import pytest

from tare.frameworks.adapter import bundled
from tare.frameworks.job import run_frameworks
from tare.frameworks.live.proof import ModelStrayed, first_stray, prove
from tare.frameworks.live.relay import Relayed
from tare.frameworks.live.relay.retries import ProviderAnswer
from tare.frameworks.live.settings import LiveSettings
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.proof import Disproved
from tare.frameworks.workload import Workload, fixture
from tare.gateway import Call, Reply, read_request
from tare.gateway.apis import as_json
from tests.upstream import reply, text

GRANITE = json.loads(Path(__file__).with_name("granite.json").read_bytes())
AT_ONCE = "the model made several calls in one reply, where one a turn was asked for"


def granite(name):
    return lambda _: as_json(GRANITE[name])


def row_of(name, turns=2):
    workload = Workload(T=turns, trials=1, warmup=0)
    plan = MatrixPlan([bundled()[name]], workload, ("B",), live=LiveSettings())
    return run_frameworks(plan, None).results[0]


@pytest.mark.parametrize(
    ("name", "said", "reason"),
    [
        ("bare", "two calls", AT_ONCE),
        ("bare", "cut in its third call", f"{AT_ONCE}, and was cut off at --max-tokens"),
        pytest.param(
            "pydantic-ai",
            "cut in its third call",
            f"{AT_ONCE}, and was cut off at --max-tokens",
            marks=pytest.mark.field,
        ),
    ],
)
def test_a_real_models_fault_is_named_as_the_models(upstream, name, said, reason):
    upstream.script = [granite(said)]
    row = row_of(name)
    assert (row.status, row.reason, row.dimensions) == ("failed", reason, {})


@pytest.mark.slow
def test_a_real_model_that_ignores_a_text_protocol_is_named(upstream):
    upstream.script = [granite("no action"), granite("gives up")]
    assert row_of("crewai").reason.startswith("the model called no tool; it ended with end_turn")


@pytest.mark.parametrize(
    ("name", "given", "stop", "reason"),
    [
        ("tool_00", {}, "max_tokens", "the model's reply was cut off"),
        ("tool_00", {"text": "bench-1"}, "", "the model made a call that fits no tool"),
        ("tool_0", {"input": "bench-1"}, "", "the model made a call that fits no tool"),
    ],
)
def test_a_call_that_makes_the_framework_raise_is_the_models(upstream, name, given, stop, reason):
    call = {"type": "tool_use", "id": "t", "name": name, "input": given}
    upstream.script = [reply([call], stop_reason=stop)]
    assert row_of("bare").reason.startswith(reason)


def test_a_closing_answer_that_is_cut_spoils_nothing(upstream):
    upstream.script = [reply(), reply([text("I called")], stop_reason="max_tokens")]
    assert row_of("bare", turns=1).status == "ok"


def relayed(said):
    """With a request that holds no result."""
    body = {"messages": [{"role": "user", "content": "Go."}], "tools": fixture(1)}
    request = read_request("/v1/messages", json.dumps(body).encode())
    return Relayed(request, ProviderAnswer(said, "", None, 0, 0, ()), (), 0, 0)


def test_a_model_that_was_denied_its_result_is_not_blamed_for_asking_again():
    twice = [relayed(Reply(calls=(Call("tool_00", {"input": "bench-1"}),)))] * 2
    assert first_stray(twice, 1, None) is None
    with pytest.raises(Disproved, match="never came back"):
        prove(twice, ["bench-1"] * 2, 1, None)


@pytest.mark.parametrize(("second", "fault"), [("bench-2", ModelStrayed), ("bench-1", Disproved)])
def test_two_calls_in_one_text_are_told_from_one_call_run_twice(second, fault):
    said = relayed(Reply("Action: tool_00 bench-1\nAction: tool_00 bench-2"))
    with pytest.raises(fault):
        prove([said], ["bench-1", second], 2, bundled()["crewai"].settings.text_protocol)
