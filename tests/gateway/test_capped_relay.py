"""The relay of a trial, between the official SDKs and a provider on loopback."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import anthropic
import httpx2
import openai
import pytest
from aiohttp import web

from tare.conversation import Usage
from tare.gateway import RawReply, Reply, read_request, write_reply
from tare.gateway.apis import as_json
from tare.gateway.relay import Budget, capped, capped_relay
from tare.gateway.server import listen, response
from tare.provider import Provider
from tests.gateway.relaying import asking
from tests.upstream import KEY, error

SAID = [{"role": "user", "content": "Go."}]
CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 1000, "messages": SAID}
GPT = {"model": "gpt-5", "input": "Go."}
USAGE = Usage(600, 0, 0, 40)


def counted(request, usage=USAGE, **more):
    return write_reply(request, Reply("Done.", usage=usage, **more))


@pytest.fixture
def provider():
    seen = SimpleNamespace(requests=[], answer=counted)

    async def handle(http, path):
        seen.requests.append((http.raw_path, http.headers))
        if not (request := read_request(path, await http.read())):
            return response(as_json({"input_tokens": 7}))
        return response(await asyncio.to_thread(seen.answer, request))

    with listen(handle) as server:
        seen.url = server.url
        yield seen


@pytest.fixture
def start(provider):
    def start(vendor="anthropic", limit=5, url=provider.url):
        budget = Budget(CLAUDE["model"], limit)
        relay = capped_relay(Provider(url, KEY, vendor), budget)
        return stack.enter_context(relay), budget

    with ExitStack() as stack:
        yield start


def post(relay, run, body, path="/v1/messages", **headers):
    with asking(relay.url, path, json.dumps(body), {"x-api-key": run.key, **headers}) as got:
        return got.status, got.read().decode()


def test_anthropics_sdk_streams_and_counts_with_a_key_that_is_not_the_providers(start, provider):
    relay, budget = start()
    with relay.run() as run, anthropic.Anthropic(base_url=relay.url, api_key=run.key) as client:
        with client.beta.messages.stream(**CLAUDE, betas=["new"]) as events:
            assert events.get_final_text() == "Done."
        query = {"beta": "true", "other": "1"}
        tokens = client.messages.count_tokens(model="m", messages=SAID, extra_query=query)
        assert tokens.input_tokens == 7
    [(_, headers), (path, _)] = provider.requests
    assert (path, headers["anthropic-beta"]) == ("/v1/messages/count_tokens?beta=true", "new")
    assert (headers["x-api-key"], run.key in str(headers)) == (KEY, False)
    assert run.spent_usd == budget.counted_usd == pytest.approx(0.0008)
    assert [x.usage for x in run.paid] == [USAGE]
    assert (run.provider_faults, run.refusals, budget.uncounted_usd) == ([], [], 0)
    assert post(relay, run, CLAUDE)[0] == 401


def test_openais_sdk_cannot_choose_another_account(start, provider):
    relay, _ = start("openai")
    with relay.run() as run:
        options = {"base_url": f"{relay.url}/v1", "api_key": run.key, "project": "other"}
        with openai.OpenAI(**options) as client, client.responses.stream(**GPT) as events:
            assert events.get_final_response().output_text == "Done."
    [(_, headers)] = provider.requests
    assert (headers["authorization"], headers.get("openai-project")) == (f"Bearer {KEY}", None)
    assert run.spent_usd == pytest.approx(600 * 1.25e-6 + 40 * 10e-6)


def test_each_run_has_its_own_bill(start):
    relay, budget = start()
    with relay.run() as one, relay.run() as two:
        for run in one, two, two:
            headers = {"x-api-key": run.key}
            httpx2.post(f"{relay.url}/v1/messages", json=CLAUDE, headers=headers, trust_env=False)
    assert 2 * one.spent_usd == pytest.approx(two.spent_usd)
    assert budget.counted_usd == pytest.approx(0.0024)


def image(source):
    return {"messages": [{"role": "user", "content": [{"type": "image", "source": source}]}]}


FETCHED = {"type": "input_image", "image_url": "https://a.invalid/x"}
SEARCH = [{"type": "web_search"}]


@pytest.mark.parametrize(
    ("path", "change", "cause"),
    [
        ("/v1/messages", {"model": "home-made"}, "'home-made' has no price"),
        ("/v1/messages", {"speed": "fast"}, "'fast' has no price"),
        ("/v1/messages", {"tools": [{"type": "web_search_20250305"}]}, "web_search_20250305"),
        ("/v1/messages", {"tools": [{"type": "never_heard_of"}]}, "never_heard_of"),
        ("/v1/messages", {"mcp_servers": [{"url": "x"}]}, "mcp_servers"),
        ("/v1/messages", {"context_management": {"edits": [{"type": "compact_1"}]}}, "compaction"),
        ("/v1/messages", image({"type": "url", "url": "x"}), "would fetch"),
        ("/v1/messages/count_tokens", image({"type": "url", "url": "x"}), "would fetch"),
        ("/v1/messages/batches", {}, "only model calls"),
        ("/v1/files/../messages", {}, "only model calls"),
        ("/v1/responses", {"tools": [{"type": "namespace", "tools": SEARCH}]}, "web_search"),
        ("/v1/responses", {"input": [{"type": "additional_tools", "tools": SEARCH}]}, "web_search"),
        ("/v1/responses", {"input": [{"type": "x_output", "output": [FETCHED]}]}, "would fetch"),
        ("/v1/responses", {"tools": [{"type": "shell"}]}, "shell"),
        ("/v1/responses", {"background": True}, "background"),
        ("/v1/responses", {"prompt": {"id": "stored"}}, "prompt"),
        ("/v1/responses", {"service_tier": "ultrafast"}, "'ultrafast' has no price"),
    ],
)
def test_what_it_cannot_price_or_wall_in_is_not_sent(start, provider, path, change, cause):
    vendor, usual = ("openai", GPT) if "responses" in path else ("anthropic", CLAUDE)
    relay, _ = start(vendor)
    with relay.run() as run:
        status, said = post(relay, run, usual | change, path)
    assert (status in (400, 404), provider.requests, run.provider_faults) == (True, [], [])
    assert cause in said
    assert cause in run.refusals[0]


def test_a_calls_arguments_are_not_taken_for_a_request_to_the_provider(start):
    call = {"type": "tool_use", "input": {"source": {"type": "url"}, "tools": SEARCH}}
    relay, _ = start()
    with relay.run() as run:
        said = [{"role": "assistant", "content": [call]}]
        assert post(relay, run, CLAUDE | {"messages": said})[0] == 200


@pytest.mark.parametrize(("dearest", "answered"), [(True, 3), (False, 12)])
def test_the_cap_holds_with_requests_in_flight_and_cheap_ones_wait_their_turn(
    start, provider, dearest, answered
):
    def answer(request):
        threading.Event().wait(0.05)
        return counted(request, Usage(len(request.body) + 1000, 0, 0, 1000) if dearest else USAGE)

    provider.answer, committed = answer, []
    relay, budget = start(limit=0.02)
    budget.on_change = committed.append
    with relay.run() as run, ThreadPoolExecutor(12) as pool:
        statuses = [status for status, _ in pool.map(lambda _: post(relay, run, CLAUDE), range(12))]
    assert statuses.count(200) == len(provider.requests) == answered
    assert run.capped == dearest
    assert committed[-1] == pytest.approx(run.spent_usd)
    assert run.spent_usd <= max(committed) + 1e-12 <= 0.02


@pytest.mark.parametrize(
    ("path", "body", "usage"),
    [
        ("/responses", GPT, Usage(1, 0, 0, 128_000)),
        ("/responses", GPT | {"previous_response_id": "r"}, Usage(400_000, 0, 0, 128_000)),
        ("/messages", CLAUDE | image({"type": "base64", "data": "AA"}), Usage(4800, 0, 0, 1000)),
        ("/messages", CLAUDE | {"cache_control": {"ttl": "1h"}}, Usage(0, 1100, 0, 1000, 1100)),
    ],
)
def test_the_ceiling_covers_what_the_body_does_not_show(path, body, usage):
    budget, request = Budget(body["model"], 1), read_request(path, json.dumps(body).encode())
    [paid] = Reply(usage=usage).paid(body["model"])
    assert budget.ceiling(request) >= budget.cost_of(paid, body["model"])


def cut(request):
    return replace(counted(request), body=b'{"content"', cut=True)


@pytest.mark.parametrize(
    ("answer", "fault", "may_be_billed"),
    [
        (error(529, "overloaded_error"), "529 overloaded_error", False),
        (error(401, "authentication_error", KEY), "[key]; check ANTHROPIC_API_KEY", False),
        (error(400, "invalid_request_error", "Your credit balance is low"), "credit", False),
        (error(400, "invalid_request_error", "prompt is too long"), None, False),
        (lambda request: counted(request, Usage(0, 0, 0, 1)), "no token counts", True),
        (lambda request: RawReply(200, "text/html", b"<p>"), "no whole reply", True),
        (cut, "closed before the reply's end", True),
    ],
)
def test_the_providers_faults_are_told_apart(start, provider, answer, fault, may_be_billed):
    provider.answer = answer
    relay, budget = start()
    with relay.run() as run:
        try:
            assert KEY not in post(relay, run, CLAUDE)[1]
        except Exception as failure:
            assert (answer, type(failure).__name__) == (cut, "IncompleteRead")
    assert [fault in x for x in run.provider_faults] == [True] * bool(fault)
    assert (run.uncounted_usd > 0.005, run.spent_usd) == (may_be_billed, 0)
    assert budget.uncounted_usd == run.uncounted_usd


@pytest.mark.parametrize("comes", [True, False])
def test_a_reply_that_its_agent_left_is_still_paid_for(start, monkeypatch, comes):
    left = threading.Event()

    async def slow(http, path):
        raw = counted(read_request(path, await http.read()))
        answer = web.StreamResponse(headers={"content-type": raw.content_type})
        await answer.prepare(http)
        await answer.write(raw.body[:5])
        await asyncio.to_thread(left.wait, 60)
        await answer.write(raw.body[5:])
        return answer

    monkeypatch.setattr(capped, "LAST_REPLIES_SECONDS", 60 if comes else 0.01)
    with listen(slow) as server:
        relay, budget = start(url=server.url)
        with relay.run() as run:
            body = json.dumps(CLAUDE | {"stream": True})
            with asking(relay.url, body=body, headers={"x-api-key": run.key}) as got:
                assert got.read(5) == b"event"
            if comes:
                left.set()
        left.set()
    assert run.spent_usd == pytest.approx(0.0008 * comes)
    assert (budget.uncounted_usd > 0.005, run.provider_faults) == (not comes, [])
