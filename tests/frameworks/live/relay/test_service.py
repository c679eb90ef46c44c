"""The relay between the official SDKs and a loopback upstream."""

import json
import math
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection

import anthropic
import openai
import pytest

from tare import provider
from tare.conversation import Usage
from tare.errors import InputError
from tare.frameworks.live.relay import Pins, pinned_relay
from tare.gateway import Call, Reply
from tare.gateway.apis import as_json
from tare.gateway.relay import Budget
from tare.provider import Provider
from tests.upstream import KEY, REQUEST_USD, USAGE, error, reply, serve_upstream, text

PINS = Pins("claude-haiku-4-5", 64, 0, "Be a benchmark.")
TASK = [{"role": "user", "content": "Call echo exactly 1 time."}]
SCHEMA = {"type": "object", "properties": {"input": {"type": "string"}}}
ECHO = Call("echo", {"input": "bench-1"})
both_forms = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def upstream(monkeypatch):
    monkeypatch.setattr(provider, "FIRST_WAIT_SECONDS", 0.001)
    with serve_upstream() as upstream:
        yield upstream


@pytest.fixture
def start(upstream):
    def start(limit=1.0, key=KEY, model=PINS.model, url=upstream.url):
        budget = Budget(model, limit)
        pins = Pins(model, 64, 0, PINS.system)
        gateway = stack.enter_context(pinned_relay(Provider(url, key), pins, budget))
        gateway.allow(100)
        return gateway, budget

    with ExitStack() as stack:
        yield start


def ask(gateway, stream=False, key=None, **options):
    """The reply, or the error that the client got."""
    tools = [{"name": "echo", "input_schema": SCHEMA}]
    request = {"model": "other", "max_tokens": 999, "messages": TASK, "tools": tools, **options}
    with anthropic.Anthropic(
        base_url=gateway.url, api_key=key or f"{gateway.key}-agent_name"
    ) as client:
        try:
            if not stream:
                return client.messages.create(**request)
            with client.messages.stream(**request) as events:
                return events.get_final_message()
        except anthropic.APIStatusError as refusal:
            return refusal


@both_forms
def test_a_request_is_pinned_relayed_and_priced_from_the_providers_usage(start, upstream, stream):
    gateway, budget = start()
    assert ask(gateway, stream).content[0].input == ECHO.arguments
    [relayed], fault = gateway.take()
    [sent] = upstream.requests
    assert (sent["model"], sent["max_tokens"], sent["temperature"]) == (PINS.model, 64, 0)
    assert sent["system"] == [text(PINS.system)]
    assert len(relayed.enforced) == 4
    assert relayed.answer.reply.calls == (ECHO,)
    assert relayed.answer.reply.usage == Usage(600, 0, 0, 40)
    assert relayed.answer.cost_usd == budget.counted_usd == pytest.approx(REQUEST_USD)
    assert (budget.uncounted_usd, fault) == (0, None)
    assert relayed.own_seconds > 0


@both_forms
def test_each_kind_of_cached_token_has_its_own_price(start, upstream, stream):
    cached = {
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
        "cache_read_input_tokens": 10_000,
    }
    upstream.usual = reply(usage=USAGE | cached)
    gateway, budget = start()
    ask(gateway, stream)
    # 2,000 at $1.25 a million, 1,000 at $2 and 10,000 at $0.10.
    assert budget.counted_usd == pytest.approx(REQUEST_USD + 0.0025 + 0.002 + 0.001)


@both_forms
def test_an_openai_client_holds_a_whole_conversation(start, upstream, stream):
    gateway, _ = start()
    tools = [{"type": "function", "function": {"name": "echo", "parameters": SCHEMA}}]
    messages = [{"role": "system", "content": PINS.system}, *TASK]

    def turn():
        request = {"model": "m", "messages": messages, "tools": tools}
        if not stream:
            return client.chat.completions.create(**request)
        chunks = client.chat.completions.create(**request, stream=True)
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        for chunk in chunks:
            state.handle_chunk(chunk)
        return state.get_final_completion()

    with openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.key) as client:
        [first] = turn().choices
        [call] = first.message.tool_calls
        result = {"role": "tool", "tool_call_id": call.id, "content": "bench"}
        messages += [first.message.model_dump(exclude_none=True), result]
        [last] = turn().choices
    assert (first.finish_reason, last.finish_reason) == ("tool_calls", "stop")
    assert json.loads(call.function.arguments) == ECHO.arguments
    assert upstream.requests[1]["system"] == [text(PINS.system)]
    assert [message["content"] for message in upstream.requests[1]["messages"][1:]] == [
        [{"type": "tool_use", "id": "toolu_0", "name": "echo", "input": ECHO.arguments}],
        [{"type": "tool_result", "tool_use_id": "toolu_0", "content": "bench"}],
    ]


def test_only_its_own_clients_may_spend_and_only_what_was_allowed(start, upstream):
    gateway, _ = start()
    assert ask(gateway, key="a-stranger").status_code == 401
    gateway.allow(1)
    ask(gateway)
    assert ask(gateway).status_code == 400
    assert "more model requests" in gateway.take()[1].reason
    assert ask(gateway).status_code == 400
    assert len(upstream.requests) == 1


def test_of_the_clients_headers_only_its_betas_go_on(start, upstream):
    gateway, _ = start()
    ask(gateway, extra_headers={"anthropic-beta": "new-thing", "cookie": "mine"})
    [headers] = upstream.headers
    assert (headers["anthropic-beta"], headers.get("cookie")) == ("new-thing", None)
    assert gateway.key not in str(headers)


def test_a_scripted_spell_reaches_no_provider(start, upstream):
    gateway, _ = start()
    with gateway.scripted(lambda request: Reply("free")):
        assert ask(gateway).content[0].text == "free"
    assert upstream.requests == []
    assert ask(gateway).stop_reason == "tool_use"


@both_forms
def test_a_key_that_the_provider_repeats_reaches_no_client(start, upstream, stream):
    upstream.script = [reply([text(f"key {KEY}")]), error(400, "invalid_request_error", KEY)]
    gateway, _ = start()
    assert ask(gateway, stream).content[0].text == "key [key]"
    assert "invalid_request_error: [key]" in ask(gateway, stream).message
    assert KEY not in repr(gateway.take())


def test_401_ends_the_run_at_once(start, upstream):
    gateway, budget = start(key="sk-wrong-dummy")
    assert "check ANTHROPIC_API_KEY" in ask(gateway).message
    assert gateway.take()[1].ends_run
    gateway.allow(1)
    assert "401 authentication_error" in ask(gateway).message
    assert (len(upstream.requests), budget.uncounted_usd) == (1, 0)


def test_429_waits_as_long_as_it_is_told_and_the_wait_is_set_apart(start, upstream):
    upstream.script = [error(429, "rate_limit_error", retry_after="1")]
    gateway, _ = start()
    assert ask(gateway).stop_reason == "tool_use"
    [relayed], fault = gateway.take()
    assert relayed.answer.lost_seconds >= 1 > relayed.own_seconds
    assert "429 rate_limit_error" in relayed.answer.retried[0]
    assert fault is None


@pytest.mark.parametrize(
    ("answer", "attempts", "cause"),
    [
        (error(429, "rate_limit_error", retry_after="3600"), 1, "a wait of 3600 s"),
        (error(529, "overloaded_error", "Overloaded"), 4, "529 overloaded_error: Overloaded"),
        (error(404, "not_found_error"), 1, "check the model's name"),
        (error(307, "moved", location="/elsewhere"), 1, "307"),
    ],
)
def test_a_lasting_fault_ends_the_run_and_keeps_what_came_before(
    start, upstream, answer, attempts, cause
):
    upstream.script, upstream.usual = [reply()], answer
    gateway, _ = start()
    ask(gateway)
    ask(gateway)
    relayed, fault = gateway.take()
    assert (len(relayed), fault.ends_run, len(upstream.requests)) == (1, True, 1 + attempts)
    assert cause in fault.reason


OVERLOADED = b'data: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}'


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (reply(cut=True), "the connection closed before"),
        (reply(edit=lambda events: events[:-1]), "ended before message_stop"),
        (reply(edit=lambda events: [*events[:3], OVERLOADED]), "ended in overloaded_error"),
        (reply(edit=lambda events: events[1:]), "out of order"),
        (lambda request: as_json({}), "incomplete"),
    ],
)
def test_a_broken_stream_is_tried_again_and_may_have_been_billed(start, upstream, broken, cause):
    upstream.script = [broken]
    gateway, budget = start()
    assert ask(gateway, stream=True).content[0].input == ECHO.arguments
    [relayed], _ = gateway.take()
    assert cause in relayed.answer.retried[0]
    assert budget.uncounted_usd > budget.counted_usd == pytest.approx(REQUEST_USD)


def test_a_reply_that_is_no_message_ends_the_run(start, upstream):
    upstream.usual = lambda request: as_json({"choices": []})
    gateway, _ = start()
    assert "KeyError('content')" in ask(gateway).message


def test_a_provider_that_is_not_there_costs_nothing(start):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        gateway, budget = start(url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        assert "no whole reply came from http://127.0.0.1" in ask(gateway).message
    assert (gateway.take()[1].ends_run, budget.uncounted_usd) == (True, 0)


def test_a_refused_request_ends_only_its_own_conversation(start, upstream):
    upstream.script = [error(400, "invalid_request_error", "bad schema")]
    gateway, _ = start()
    ask(gateway)
    assert not gateway.take()[1].ends_run
    gateway.allow(1)
    assert ask(gateway).stop_reason == "tool_use"


@pytest.mark.parametrize(
    ("refused", "taken", "change"),
    [
        ([], "disabled", None),
        (["disabled"], "between_tools", "thinking set to between_tools"),
        (["disabled", "between_tools"], None, "thinking set to the model's default"),
    ],
)
def test_a_model_thinks_as_little_as_it_allows(start, upstream, refused, taken, change):
    words = '"thinking.type.{}" is not supported for this model.'
    upstream.script = [error(400, "invalid_request_error", words.format(x)) for x in refused]
    gateway, _ = start()
    ask(gateway)
    ask(gateway)
    sent = [body.get("thinking", {}).get("type") for body in upstream.requests]
    assert sent == [*refused, taken, taken]
    changes = [x.partition(",")[0] for x in gateway.take()[0][1].enforced if "thinking" in x]
    assert changes == ([change] if change else [])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("This model does not support assistant message prefill.", "the model refuses a request"),
        ('tool_choice: type "tool" and "any" are not supported', "the model refuses a forced"),
        ("Invalid `signature` in `thinking` block", "http://127.0.0.1"),
    ],
)
def test_what_no_setting_can_mend_is_sent_once_and_explained(start, upstream, words, reason):
    upstream.usual = error(400, "invalid_request_error", words)
    gateway, _ = start()
    ask(gateway)
    _, fault = gateway.take()
    assert (len(upstream.requests), fault.ends_run) == (1, False)
    assert fault.reason.startswith(reason)


def test_a_model_that_refuses_a_temperature_gets_none_and_that_is_recorded(start, upstream):
    upstream.script = [error(400, "invalid_request_error", "`temperature` is deprecated")]
    gateway, _ = start()
    ask(gateway)
    ask(gateway)
    assert ["temperature" in body for body in upstream.requests] == [True, False, False]
    assert "temperature removed, because the model refuses one" in gateway.take()[0][1].enforced


def test_the_limit_holds_when_each_request_is_as_dear_as_it_can_be(start, upstream):
    def dearest(request):
        tokens = len(request.body) + 1000
        return reply(usage={"input_tokens": tokens, "output_tokens": 64})(request)

    upstream.usual, upstream.latency = dearest, 0.2
    gateway, budget = start(limit=0.0055)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: ask(gateway), range(8)))
    relayed, fault = gateway.take()
    assert len(relayed) == len(upstream.requests) == 3
    assert 0.004 < budget.counted_usd <= 0.0055
    assert fault.ends_run
    assert "would pass --max-cost 0.0055" in fault.reason


@both_forms
@pytest.mark.parametrize("usage", [None, {"input_tokens": 0, "output_tokens": 0}])
def test_a_reply_without_usage_has_an_unknown_cost_and_keeps_its_ceiling(
    start, upstream, stream, usage
):
    upstream.usual = reply(usage=usage)
    gateway, budget = start()
    with anthropic.Anthropic(base_url=gateway.url, api_key=gateway.key) as client:
        client.messages.with_raw_response.create(
            model="m", max_tokens=1, messages=TASK, stream=stream
        ).close()
    assert gateway.take()[0][0].answer.cost_usd is None
    assert budget.uncounted_usd > REQUEST_USD


def test_a_model_without_a_price_runs_only_without_a_limit_and_its_cost_is_unknown(start):
    with pytest.raises(InputError, match=r"no price is known .* --max-cost inf"):
        start(model="home-made")
    gateway, _ = start(model="home-made", limit=math.inf)
    ask(gateway)
    [relayed], _ = gateway.take()
    assert (relayed.answer.cost_usd, relayed.answer.reply.usage) == (None, Usage(600, 0, 0, 40))


@pytest.mark.parametrize("limit", [0, -1, math.nan])
def test_a_limit_must_be_above_zero(limit):
    with pytest.raises(InputError, match="more than 0"):
        Budget(PINS.model, limit)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "has no limit"),
        ({"tools": ["echo"]}, "malformed"),
    ],
)
def test_a_request_that_cannot_be_bounded_or_read_is_not_sent(start, upstream, options, cause):
    gateway, _ = start()
    assert cause in ask(gateway, extra_body=options).message
    assert upstream.requests == []


def test_a_client_that_stops_waiting_fails_its_conversation_and_the_reply_is_paid(start, upstream):
    gone = threading.Event()
    upstream.usual = lambda request: gone.wait() and reply()(request)
    gateway, budget = start()
    client = HTTPConnection(gateway.url.removeprefix("http://"))
    client.request("POST", "/v1/messages", '{"messages": []}', {"x-api-key": gateway.key})
    while not upstream.requests:
        time.sleep(0.01)
    client.close()
    gone.set()
    while not budget.counted_usd:
        time.sleep(0.01)
    relayed, fault = gateway.take()
    assert (relayed, fault.ends_run) == ([], False)
    assert "stopped waiting" in fault.reason


def test_the_fault_of_a_conversation_that_is_over_does_not_fail_the_next(start, upstream):
    over = threading.Event()
    upstream.script = [lambda request: over.wait() and error(400, "late")(request)]
    gateway, _ = start()
    with ThreadPoolExecutor(1) as pool:
        late = pool.submit(ask, gateway)
        while upstream.script:
            time.sleep(0.01)
        gateway.take()
        gateway.allow(1)
        over.set()
        assert late.result().status_code == 400
    assert ask(gateway).stop_reason == "tool_use"
