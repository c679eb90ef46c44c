"""What the model of a fault run answers."""

import json

import pytest

from tare.frameworks.adapter import TextProtocol
from tare.frameworks.faults.model import FaultyModel
from tare.gateway import read_reply, read_request

TOOLS = [{"name": "mcp__bench__tool_00", "input_schema": {}}]
OPENING = [{"role": "user", "content": "go"}]
LATER = [*OPENING, {"role": "assistant", "content": "a call"}, *OPENING]


def reply(model, messages=OPENING, **fields):
    body = json.dumps({"messages": messages, **fields}).encode()
    return read_reply("anthropic", model.answer(read_request("/v1/messages", body)))


def test_the_endless_model_calls_with_a_new_input_until_it_may_not():
    model = FaultyModel("endless", None)
    calls = [reply(model, x, tools=TOOLS).calls[0] for x in (OPENING, LATER)]
    assert [(x.name, x.arguments["input"]) for x in calls] == [
        ("mcp__bench__tool_00", "bench-1"),
        ("mcp__bench__tool_00", "bench-2"),
    ]
    assert reply(model).text == "done"
    assert reply(model, tools=TOOLS, tool_choice={"type": "none"}).text == "done"
    assert model.requests == 4


def test_a_text_protocol_gets_the_call_whenever_its_conversation_begins():
    protocol = TextProtocol('{"{tool}": "{input}"}', '{"answer": 1}', "-")
    model = FaultyModel("tool-error", protocol)
    texts = [reply(model, messages).text for messages in (OPENING, LATER, OPENING)]
    assert texts == ['{"tool_00": "bench"}', '{"answer": 1}', '{"tool_00": "bench"}']
    [forced] = reply(model, tool_choice={"type": "tool", "name": "Step"}).calls
    assert (forced.name, forced.arguments) == ("Step", {"tool_00": "bench"})


def test_a_run_of_exactly_the_limit_is_not_stopped():
    model = FaultyModel("endless", None)
    for _ in range(200):
        reply(model)
    assert not model.is_past_limit
    with pytest.raises(ValueError, match="400"):
        reply(model)
    assert (model.requests, model.is_past_limit) == (200, True)


@pytest.mark.parametrize(
    ("path", "field", "limited", "invalid"),
    [
        ("/v1/messages", "type", "rate_limit_error", "invalid_request_error"),
        ("/v1/chat/completions", "code", "rate_limit_exceeded", None),
        ("/v1/responses", "code", "rate_limit_exceeded", None),
        ("/v1beta/models/m:generateContent", "status", "RESOURCE_EXHAUSTED", "INVALID_ARGUMENT"),
    ],
)
def test_errors_have_their_api_s_shape_and_leave_retrying_to_the_client(
    path, field, limited, invalid
):
    request = read_request(path, b'{"messages": [], "contents": [], "input": []}')
    for fault, status, value in ("rate-limit", 429, limited), ("bad-request", 400, invalid):
        raw = FaultyModel(fault, None).answer(request)
        assert (raw.status, json.loads(raw.body)["error"][field]) == (status, value)
        assert "x-should-retry" not in raw.headers
