import asyncio
import gzip
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from unittest.mock import patch

import pytest
from aiohttp import web

from tare.errors import InputError
from tare.gateway import RawReply
from tare.gateway.destinations import find_destinations
from tare.gateway.recorder import recording
from tare.gateway.recording import read_recording
from tare.gateway.recording.writing import HELD_BYTES, new_recording
from tare.gateway.routes import BASE_VARIABLES
from tare.gateway.server import response
from tests.gateway.relaying import ASK, asking, pointed_at, relaying

KEY = "sk-dummy-0123456789"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "app.tare"


async def stream(http):
    answer = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await answer.prepare(http)
    return answer


def test_a_request_and_an_error_pass_unchanged_and_only_the_content_type_is_kept(file):
    seen = []
    error = RawReply(429, "text/plain", b"slow \xff", headers={"retry-after": "7", "x-org": "acme"})

    async def provider(http, path):
        seen.append((http.raw_path, dict(http.headers), await http.read()))
        return response(error)

    headers = {"x-api-key": KEY, "anthropic-beta": "new", "accept-encoding": "br"}
    with relaying(provider, file) as url, asking(url, "/v1/messages?a=b%2F", ASK, headers) as got:
        assert (got.status, got.headers["retry-after"], got.read()) == (429, "7", error.body)
    [(path, sent, body)] = seen
    assert (path, body) == ("/v1/messages?a=b%2F", ASK)
    assert {k.lower(): v for k, v in sent.items() if k != "Host"} == headers | {
        "accept-encoding": "identity",
        "content-length": str(len(ASK)),
    }
    [exchange] = read_recording(file).exchanges
    assert exchange.raw == RawReply(429, "text/plain", error.body)
    assert (exchange.request.body, exchange.reply) == (ASK, None)
    assert b"acme" not in file.read_bytes()
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("query", "headers"),
    [
        ("", {"x-api-key": KEY}),
        ("", {"Authorization": f"Bearer {KEY}"}),
        ("", {"x-goog-api-key": KEY}),
        ("", {"api-key": KEY}),
        (f"?alt=sse&key={KEY}", {}),
    ],
)
def test_no_key_is_recorded_even_where_it_is_quoted_across_two_writes(file, query, headers):
    padding, half_written = b"." * (HELD_BYTES + 1), threading.Event()

    async def provider(http, path):
        answer = await stream(http)
        await answer.write(padding + KEY[:9].encode())
        await asyncio.to_thread(half_written.wait)
        await answer.write(KEY[9:].encode())
        return answer

    body = ASK.replace(b"Go.", KEY.encode())
    with relaying(provider, file) as url, asking(url, f"/messages{query}", body, headers) as got:
        first = got.read(len(padding) + 9)
        half_written.set()
        assert first + got.read() == padding + KEY.encode()
    assert KEY[:9].encode() not in file.read_bytes()
    assert read_recording(file).exchanges[0].raw.body == padding + b"[key]"


def test_no_chunk_is_held_back_in_any_of_many_streams(file):
    everyone = 30
    have_first = threading.Barrier(everyone + 1)
    go_on = asyncio.Event()

    async def provider(http, path):
        answer = await stream(http)
        await answer.write(path.encode())
        if path == "/00/messages":
            await asyncio.to_thread(have_first.wait, 60)
            go_on.set()
        await go_on.wait()
        await answer.write(b" end")
        return answer

    def client(number):
        with asking(url, f"/{number:02}/messages") as got:
            first = got.read(12)
            have_first.wait(60)
            return first + got.read()

    with relaying(provider, file) as url, ThreadPoolExecutor(everyone) as pool:
        bodies = list(pool.map(client, range(everyone)))
    assert bodies == [b"/%02d/messages end" % number for number in range(everyone)]
    recorded = read_recording(file).exchanges
    assert sorted(x.raw.body for x in recorded) == bodies
    assert all(x.raw.body.startswith(x.request.path.encode()) for x in recorded)


@pytest.mark.parametrize("size", [5, 3_000_000])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_cut_reply_is_cut_at_the_same_byte(file, chunked, size):
    async def provider(http, path):
        if not chunked:
            return response(RawReply(200, "text/event-stream", b"x" * size, cut=True))
        answer = await stream(http)
        await answer.write(b"x" * size)
        http.transport.close()
        return answer

    with relaying(provider, file) as url, asking(url) as got, pytest.raises(IncompleteRead) as cut:
        got.read()
    assert len(cut.value.partial) == size
    assert read_recording(file).exchanges[0].raw == RawReply(
        200, "text/event-stream", b"x" * size, cut=True
    )


def test_the_provider_hears_of_a_client_that_hangs_up(file):
    heard = threading.Event()

    async def provider(http, path):
        await (await stream(http)).write(b"first")
        try:
            await asyncio.Event().wait()
        finally:
            heard.set()

    with relaying(provider, file) as url:
        with asking(url) as got:
            assert got.read(5) == b"first"
        assert heard.wait(60)
    assert b'"ended":"hung-up"' in file.read_bytes()
    assert read_recording(file).exchanges[0].raw.body == b"first"


def test_what_is_compressed_all_the_same_is_recorded_plain(file):
    async def provider(http, path):
        packed = gzip.compress(await http.read())
        return web.Response(body=packed, headers={"content-encoding": "gzip"})

    headers = {"content-encoding": "gzip"}
    with (
        relaying(provider, file) as url,
        asking(url, body=gzip.compress(ASK), headers=headers) as x,
    ):
        assert (x.read(), x.headers["content-encoding"]) == (ASK, None)
    [exchange] = read_recording(file).exchanges
    assert exchange.request.body == exchange.raw.body == ASK


def test_other_paths_are_relayed_and_kept_apart_and_no_redirect_is_followed(file):
    async def provider(http, path):
        return web.Response(status=307, headers={"location": "/again"}, text=http.method)

    asked = [("GET", "/v1/models"), ("POST", "/v1/messages/count_tokens"), ("POST", "/t/messages")]
    with relaying(provider, file) as url:
        for method, path in asked:
            with asking(url, path, b"{}", method=method) as got:
                assert (got.status, got.read()) == (307, method.encode())
        with asking("/".join(url.split("/")[:3]) + "/OPENAI_BASE_URL") as got:
            assert got.status == 404
    recorded = read_recording(file)
    assert ([(x.method, x.path) for x in recorded.others], recorded.exchanges) == (asked, [])


def test_a_long_header_passes_both_ways(file):
    token = "t0" * 20_000

    async def provider(http, path):
        return web.Response(headers={"x-echo": http.headers["authorization"]})

    with relaying(provider, file) as url, asking(url, headers={"authorization": token}) as got:
        assert (got.status, got.headers["x-echo"]) == (200, token)


def test_of_the_headers_only_the_betas_are_kept(file):
    async def provider(http, path):
        return web.Response()

    headers = {"anthropic-beta": "new, b", "OpenAI-Beta": "a", "x-team": "acme"}
    with relaying(provider, file) as url, asking(url, headers=headers):
        pass
    request = read_recording(file).exchanges[0].request
    assert (request.betas, request.variable) == (("a", "b", "new"), "OPENAI_BASE_URL")
    assert b"acme" not in file.read_bytes()


def test_a_provider_that_is_not_there_is_a_502_that_may_be_tried_again(file):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with patch.dict(os.environ, pointed_at(f"http://127.0.0.1:{unheard.getsockname()[1]}")):
            destinations = find_destinations()
        with (
            new_recording(file) as writer,
            recording(writer, destinations) as recorder,
            asking(f"{recorder.url}/OPENAI_BASE_URL") as got,
        ):
            assert (got.status, got.headers["x-should-retry"]) == (502, None)
            assert b"no reply from 127.0.0.1" in got.read()
    assert (recorder.requests, recorder.failed) == (1, 1)


class TestDestinations:
    """Only addresses are worked out: nothing is sent."""

    @pytest.fixture(autouse=True)
    def unset(self, monkeypatch):
        proxies = [name for name in os.environ if name.lower().endswith("_proxy")]
        for name in [*proxies, *(x for names in BASE_VARIABLES.values() for x in names)]:
            monkeypatch.delenv(name, raising=False)

    @pytest.mark.parametrize(
        ("variable", "path", "address"),
        [
            ("ANTHROPIC_BASE_URL", "/v1/messages", "api.anthropic.com/v1/messages"),
            ("ANTHROPIC_BASE_URL", "/messages", "api.anthropic.com/v1/messages"),
            ("OPENROUTER_API_BASE", "/chat/completions", "openrouter.ai/api/v1/chat/completions"),
            ("OPENROUTER_BASE_URL", "/v1/messages", "openrouter.ai/api/v1/messages"),
            ("GROQ_API_BASE", "/embeddings", "api.groq.com/openai/v1/embeddings"),
            ("GROQ_BASE_URL", "/openai/v1/embeddings", "api.groq.com/openai/v1/embeddings"),
            ("OPENAI_API_BASE", "/responses", "api.openai.com/v1/responses"),
            ("GEMINI_API_BASE", "/models/m", "generativelanguage.googleapis.com/v1beta/models/m"),
            ("GOOGLE_GEMINI_BASE_URL", "/v1/files", "generativelanguage.googleapis.com/v1/files"),
        ],
    )
    def test_by_default_it_is_the_provider(self, variable, path, address):
        assert find_destinations()[variable].address(path, "") == f"https://{address}"

    def test_each_variable_keeps_its_address_and_an_unset_one_follows_the_sdks(self, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", " https://one.invalid/llm/ ")
        monkeypatch.setenv("ANTHROPIC_API_BASE", "https://two.invalid/v1/messages?v=2")
        found = {name: x.address("/v1/messages", "a=1") for name, x in find_destinations().items()}
        assert found["ANTHROPIC_API_URL"] == "https://one.invalid/llm/v1/messages?a=1"
        assert found["ANTHROPIC_API_BASE"] == "https://two.invalid/v1/messages?v=2&a=1"

    def test_the_users_proxy_is_kept_for_all_but_this_machine(self, monkeypatch):
        monkeypatch.setenv("ALL_PROXY", "proxy.invalid:3128")
        monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:1/v1")
        found = find_destinations()
        assert found["ANTHROPIC_BASE_URL"].proxy == "http://proxy.invalid:3128"
        assert found["OPENAI_BASE_URL"].proxy is None

    @pytest.mark.parametrize("text", ["localhost:80", "ftp://a.invalid", "http://a.invalid:x"])
    def test_a_faulty_address_is_refused(self, monkeypatch, text):
        monkeypatch.setenv("OPENAI_BASE_URL", text)
        with pytest.raises(InputError, match="OPENAI_BASE_URL must be an address"):
            find_destinations()
