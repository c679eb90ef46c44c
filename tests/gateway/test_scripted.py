import asyncio
import json
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import anthropic
import openai
import pytest

from tare.gateway import Call, Pacing, RawReply, Reply, serve, server

ASK = [{"role": "user", "content": "héllo"}]
CALLS = (Call("tool_00", {"input": "bénch\n"}), Call("tool_01", {}))


def claude(url):
    return anthropic.Anthropic(base_url=url, api_key="dummy-a")


def ask_claude(url, stream, messages=ASK):
    with claude(url) as client:
        if not stream:
            return client.messages.create(model="m", max_tokens=9, messages=messages)
        with client.messages.stream(model="m", max_tokens=9, messages=messages) as events:
            return events.get_final_message()


def ask_gpt(url, stream, messages=ASK):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy-o") as client:
        if not stream:
            return client.chat.completions.create(model="m", messages=messages)
        with client.chat.completions.stream(
            model="m", messages=messages, stream_options={"include_usage": True}
        ) as events:
            return events.get_final_completion()


def raw(url, method, path, body=None):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("reply", [Reply("done"), Reply(calls=CALLS), Reply("so", CALLS), Reply()])
class TestOfficialClients:
    def test_anthropic_reads_the_reply(self, reply, stream):
        with serve(lambda request: reply) as gateway:
            message = ask_claude(gateway.url, stream)
            [exchange] = gateway.take()
        text = "".join(block.text for block in message.content if block.type == "text")
        calls = [Call(x.name, x.input) for x in message.content if x.type == "tool_use"]
        assert Reply(text, tuple(calls)) == reply == exchange.reply
        assert message.stop_reason == ("tool_use" if calls else "end_turn")
        request = exchange.request
        assert (request.api, request.key, request.stream) == ("anthropic", "dummy-a", stream)
        assert request.json == json.loads(request.body)
        assert request.json["messages"] == ASK

    def test_openai_reads_the_reply(self, reply, stream):
        with serve(lambda request: reply) as gateway:
            completion = ask_gpt(gateway.url, stream)
            [exchange] = gateway.take()
        [choice] = completion.choices
        functions = [call.function for call in choice.message.tool_calls or ()]
        calls = tuple(Call(x.name, json.loads(x.arguments)) for x in functions)
        assert Reply(choice.message.content or "", calls) == reply
        assert choice.finish_reason == ("tool_calls" if calls else "stop")
        assert completion.usage.total_tokens == 2
        request = exchange.request
        assert (request.api, request.key, request.stream) == ("openai", "dummy-o", stream)


@pytest.fixture
def gateway():
    with serve(lambda request: Reply(calls=CALLS)) as gateway:
        yield gateway


def test_call_ids_repeat_for_a_request_and_never_within_a_conversation(gateway):
    def ids(messages):
        calls = ask_gpt(gateway.url, False, messages).choices[0].message.tool_calls
        return [x.id for x in (*ask_claude(gateway.url, False, messages).content, *calls)]

    assert ids(ASK) == ids(ASK)
    assert len({*ids(ASK), *ids(ASK * 3)}) == 8


def test_only_model_requests_are_listed_and_each_once(gateway):
    with claude(gateway.url) as client:
        assert client.messages.count_tokens(model="m", messages=ASK * 100).input_tokens > 500
        assert client.beta.messages.count_tokens(model="m", messages=ASK).input_tokens < 50
        client.beta.messages.create(model="m", max_tokens=9, messages=ASK)  # adds ?beta=true
    assert raw(gateway.url, "GET", "/v1/models")[0] == 404
    assert len(gateway.take()) == 1
    assert gateway.take() == []


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"{}", b'{"messages": 1}', b'{"\xff": 1}'])
def test_a_faulty_body_is_refused(gateway, body):
    status, answer = raw(gateway.url, "POST", "/v1/messages", body)
    assert (status, answer["error"]["type"]) == (400, "invalid_request_error")
    assert gateway.take() == []


def test_half_a_surrogate_pair_is_accepted(gateway):
    """JavaScript clients send one when they cut a text inside an emoji."""
    body = json.dumps({"messages": [{"role": "user", "content": "cut \ud83d"}]})
    assert raw(gateway.url, "POST", "/v1/messages", body)[0] == 200
    assert gateway.take()[0].request.json == json.loads(body)


def test_large_bodies_pass_both_ways():
    text = "x" * 20_000_000
    with serve(lambda request: Reply(request.json["messages"][0]["content"])) as gateway:
        message = ask_claude(gateway.url, False, [{"role": "user", "content": text}])
        assert len(gateway.take()) == 1
    assert message.content[0].text == text


def test_a_body_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(server, "MAX_BODY_BYTES", 100)
    with serve(lambda request: Reply()) as gateway:
        assert raw(gateway.url, "POST", "/v1/messages", b" " * 200)[0] == 413


def test_responders_can_meet_at_a_barrier_and_their_wait_is_not_own_time():
    barrier = asyncio.Barrier(4)

    async def respond(request):
        await barrier.wait()
        await asyncio.sleep(1)
        return Reply("met")

    with serve(respond) as gateway, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: ask_claude(gateway.url, False), range(4)))
        assert [0 < exchange.own_seconds < 1 for exchange in gateway.take()] == [True] * 4


def test_a_plain_responders_work_is_own_time_but_sleep_is_no_cpu_time():
    with serve(lambda request: time.sleep(0.3) or Reply()) as gateway:
        ask_claude(gateway.url, False)
        assert gateway.take()[0].own_seconds >= 0.3 > gateway.cpu_seconds() > 0


def test_a_responders_error_is_not_retried_and_not_swallowed():
    asked = []
    with serve(lambda request: asked.append(request) or {}["typo"]) as gateway:
        with pytest.raises(anthropic.InternalServerError, match="typo"):
            ask_claude(gateway.url, False)
        with pytest.raises(KeyError, match="typo"):
            gateway.take()
    assert len(asked) == 1


def test_it_closes_while_a_responder_waits():
    with ThreadPoolExecutor(1) as pool:
        waiting = Future()

        async def never(request):
            waiting.set_result(None)
            await asyncio.Event().wait()

        with serve(never) as gateway:
            client = pool.submit(raw, gateway.url, "POST", "/v1/messages", b'{"messages": []}')
            waiting.result()
        assert isinstance(client.exception(), ConnectionError)


def test_a_reply_is_one_write(gateway, monkeypatch):
    writes = []

    for name in ("send", "sendmsg"):
        real = getattr(socket.socket, name)

        def spy(self, *arguments, real=real):
            if self.family == socket.AF_INET:
                writes.append(self.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))
            return real(self, *arguments)

        monkeypatch.setattr(socket.socket, name, spy, raising=False)
    raw(gateway.url, "POST", "/v1/messages", b'{"messages": []}')
    assert [bool(no_delay) for no_delay in writes] == [True]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", [ask_claude, ask_gpt])
def test_a_paced_reply_comes_no_sooner_than_its_schedule(ask, stream):
    reply = Reply("a b c", pacing=Pacing(("a", " b", " c"), first_seconds=0.1, gap_seconds=0.05))
    with serve(lambda request: reply) as gateway:
        began = time.time()
        said = ask(gateway.url, stream)
        ended = time.time()
        [exchange] = gateway.take()
    assert '"a b c"' in said.model_dump_json(warnings=False)
    assert began + (0.099 if stream else 0.199) < exchange.first_chunk_at < ended > began + 0.199


def test_a_private_gateway_serves_recorded_bytes_under_its_own_path_alone():
    def others(method, path, body):
        return RawReply(200, "application/json", b"[2]") if path == "/v1/models" else None

    recorded = RawReply(529, "application/json", b"[1]")
    with serve(lambda request: recorded, others=others, private=True) as gateway:
        url, root = gateway.url, urlsplit(gateway.url).path
        assert raw(url, "POST", f"{root}/v1/messages", b'{"messages": []}') == (529, [1])
        assert raw(url, "GET", f"{root}/v1/models?page=2") == (200, [2])
        assert raw(url, "GET", f"{root}/v1/files")[0] == raw(url, "GET", "/v1/models")[0] == 404
        assert gateway.take() == []
