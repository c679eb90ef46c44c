"""What a recording must not hold, wherever a request or a stream puts it."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.errors import InputError
from tare.gateway import Call, Pacing, RawReply, Reply, read_reply, read_request, write_reply
from tare.gateway.recording import read_recording, writing
from tare.gateway.recording.masked_bodies import masked_reply, masked_request
from tare.gateway.recording.masking import Mask
from tare.gateway.recording.rows import ExchangeRow

KEY = "sk-dummy/0123456789"
PATHS = "/messages", "/chat/completions", "/responses", "/m-1:streamGenerateContent"
TEXT = f"Use {KEY} for ACME-12345, {KEY}"
MASKED = "Use [key] for [redacted], [key]"


def mask(*patterns):
    made = Mask(patterns)
    made.add_keys([KEY])
    return made


def stream(path, texts, calls=()):
    request = read_request(
        path, b'{"model": "m-1", "messages": [], "contents": [], "stream": true}'
    )
    return request.api, write_reply(request, Reply("".join(texts), calls, pacing=Pacing(texts)))


def heard(api, body):
    return read_reply(api, RawReply(200, "text/event-stream", body))


@given(st.sampled_from(PATHS), st.sets(st.integers(1, len(TEXT) - 1)))
def test_wherever_a_stream_splits_a_secret_no_part_of_it_stays(path, cuts):
    edges = [0, *sorted(cuts), len(TEXT)]
    api, raw = stream(path, tuple(TEXT[a:b] for a, b in pairwise(edges)))
    body, rest = masked_reply(mask(r"ACME-\d+"), raw.body)
    assert (heard(api, body).text, rest) == (MASKED, b"")
    keys_only = heard(api, masked_reply(mask(), raw.body)[0])
    assert keys_only.text == TEXT.replace(KEY, "[key]")
    events = [json.loads(x[5:]) for x in body.splitlines() if x.startswith(b"data: {")]
    if api == "responses":  # whose reader takes the last event, and not the pieces
        assert "".join(x.get("delta", "") for x in events) == MASKED


def test_the_pieces_of_two_calls_are_joined_apart():
    def piece(index, text):
        call = {"index": index, "function": {"name": "f", "arguments": text}}
        return {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}

    halves = f'{{"a": "{KEY[:9]}', f'{KEY[9:]}"}}'
    events = [piece(index, half) for half in halves for index in (0, 1)]
    body = "".join(f"data: {json.dumps(x)}\r\n\r\n" for x in events).encode()
    assert heard("openai", masked_reply(mask(), body)[0]).calls == (Call("f", {"a": "[key]"}),) * 2


def test_a_stream_that_is_one_list_is_masked_too():
    events = [{"candidates": [{"content": {"parts": [{"text": x}]}}]} for x in (KEY[:9], KEY[9:])]
    body, _ = masked_reply(mask(), json.dumps(events).encode())
    assert [x["candidates"][0]["content"]["parts"] for x in json.loads(body)] == [
        [{"text": "[key]"}],
        [{"text": ""}],
    ]


@pytest.mark.parametrize("chunk", [97, 1000, 7919])
def test_a_stream_that_is_written_in_parts_is_masked_across_them(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(writing, "HELD_BYTES", 9000)
    monkeypatch.setattr(writing, "_HELD_BACK_BYTES", 4000)
    api, raw = stream("/messages", tuple(f"{TEXT}. " * 12))
    with writing.new_recording(tmp_path / "a.tare", mask(r"ACME-\d+")) as writer:
        for start in range(0, len(raw.body), chunk):
            writer.reply(0, raw.body[start : start + chunk])
        writer.exchange(ExchangeRow(number=0, started=1, method="GET", path="/"), b"")
    assert (tmp_path / "a.tare").read_text().count('"type":"reply"') > 5
    body = read_recording(tmp_path / "a.tare").others[0].raw.body
    assert heard(api, body).text == f"{MASKED}. " * 12


@pytest.mark.parametrize("path", PATHS)
def test_a_broad_pattern_leaves_the_protocol_and_a_clean_stream_alone(path):
    api, raw = stream(path, ("Order ", "7"), (Call("find", {"a": "b"}, "call_12"),))
    assert masked_reply(mask("nothing"), raw.body)[0] == raw.body
    before, after = heard(api, raw.body), heard(api, masked_reply(mask(r"\d+"), raw.body)[0])
    assert (after.text, after.model, after.usage) == ("Order [redacted]", "m-1", before.usage)
    assert [x.id for x in after.calls] == [x.id for x in before.calls]


SECRET = "tok-3fj9s0dk2l4m5n6o"


@pytest.mark.parametrize(
    "body",
    [
        {"mcp_servers": [{"authorization_token": SECRET}]},
        {"tools": [{"type": "mcp", "authorization": SECRET}]},
        {"tools": [{"headers": {"Authorization": f"Bearer {SECRET}"}}]},
        {"tools": [{"headers": {"X-Shop-Token": SECRET}}]},
        {"tools": [{"server_url": f"https://a.invalid/mcp?x=1&api_key={SECRET}"}]},
        {"input": f"postgres://me:{SECRET}@a.invalid/db"},
        {"input": f"curl -H 'Authorization: Bearer {SECRET}'"},
        {"input": json.dumps({"apiKey": SECRET})},
    ],
)
def test_a_credential_in_a_body_is_masked_there_and_where_it_is_quoted_later(body):
    learning, text = Mask(), json.dumps(body)
    once = masked_request(learning, text.encode())
    assert once.decode() == text.replace(SECRET, "[key]")
    assert masked_request(learning, once) == once
    assert masked_reply(learning, f"bad token {SECRET}".encode())[0] == b"bad token [key]"


@pytest.mark.parametrize(
    "body",
    [
        {"prompt_cache_key": SECRET, "input": json.dumps({"next_page_token": SECRET})},
        {"input": json.dumps({"key": "PROJ-12345", "api_key": "YOUR_API_KEY"})},
        {"tools": [{"parameters": {"properties": {"api_key": {"description": "The-key"}}}}]},
    ],
)
def test_what_only_resembles_a_credential_stays(body):
    assert masked_request(Mask(), json.dumps(body).encode()) == json.dumps(body).encode()


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("GITHUB_TOKEN", SECRET, True),
        ("AWS_SECRET_ACCESS_KEY", 'a/b"c+0123', True),
        ("OPENAI_API_KEY", "anything", False),
        ("MODEL_KEY", "gpt-4o-mini", False),
        ("SSH_KEY", __file__, False),
        ("REGION", SECRET, False),
    ],
)
def test_keys_of_the_environment(monkeypatch, name, value, is_masked):
    monkeypatch.setenv(name, value)
    body = masked_request(Mask.of_environment(), json.dumps({"input": f"Is {value}?"}).encode())
    assert json.loads(body)["input"] == f"Is {'[key]' if is_masked else value}?"


@pytest.mark.parametrize(
    ("pattern", "is_saved"),
    [
        (r"\S+@\S+", True),
        (r"[A-Z]\w+ D\w+", True),
        ("Jane Doe", False),
        ("(?i)jane doe|x\\d", False),
        (r"\bjd@example\.com\b", False),
        ("jd@example.com", False),
    ],
)
def test_a_later_run_masks_the_same_though_a_pattern_that_tells_is_not_saved(
    tmp_path, pattern, is_saved
):
    body = json.dumps({"input": "Mail Jane Doe at jd@example.com now"}).encode()
    with writing.new_recording(tmp_path / "a.tare", Mask([pattern])) as writer:
        writer.exchange(ExchangeRow(number=0, started=1, method="POST", path="/x"), body)
    recording = read_recording(tmp_path / "a.tare")
    assert recording.options.redact == [pattern] * is_saved
    assert masked_request(recording.mask(), body) == recording.others[0].body != body


@pytest.mark.parametrize(("pattern", "cause"), [("(", "has a fault"), (r"\d*", "empty text")])
def test_a_faulty_pattern_is_refused(pattern, cause):
    with pytest.raises(InputError, match=cause):
        Mask([pattern])
