"""What a recording says was paid, for replies as providers and their imitators count them."""

import json

import pytest

from tare import api
from tare.audit import run
from tare.conversation import Usage
from tare.gateway import RawReply, read_reply
from tare.gateway.apis import embeddings
from tare.gateway.recording import read_recording
from tare.gateway.recording.rows import ExchangeRow, ExitRow
from tare.gateway.recording.writing import new_recording
from tests.audit import rows

CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/v1/messages"
SAID = [{"role": "user", "content": "Where is order 7?"}]


def recorded(path, *exchanges, ended="whole"):
    """Each is a path and a reply, and perhaps the request. A list of events is a stream."""
    with new_recording(path) as writer:
        for number, (address, reply, *request) in enumerate(exchanges):
            method, _, address = address.rpartition(" ")
            row = ExchangeRow(
                number=number, started=1.8e9, method=method or "POST", path=address, status=200
            )
            row.ended, body = ended, json.dumps(reply)
            if isinstance(reply, list):
                row.content_type = "text/event-stream"
                body = "".join(f"data: {json.dumps(x)}\n\n" for x in reply) + 'data: {"ty'
            writer.reply(number, body.encode())
            asked = request[0] if request else {"model": "m", "messages": SAID, "contents": []}
            writer.exchange(row, json.dumps(asked).encode())
        writer.write(ExitRow(0))
    return path


def audit(path, **options):
    return api.audit([path], replay=False, **options)


def counts(result):
    paid = result.totals
    return paid.input_tokens, paid.cache_write_tokens, paid.cache_read_tokens, paid.output_tokens


def chat(**usage):
    choice = {"message": {"content": "Here."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 30} | usage
    return {"model": "gpt-5", "choices": [choice], "usage": usage}


def message(usage, **more):
    content = [{"type": "text", "text": "Here."}]
    return {"id": "m", "model": "claude-opus-4-6", "content": content, "usage": usage, **more}


def response(usage, **more):
    return {"id": "resp_1", "model": "gpt-6.2-sol", "output": [], "usage": usage, **more}


def step(kind, tokens, output, **more):
    return {"type": kind, "input_tokens": tokens, "output_tokens": output, **more}


REASONED = {"completion_tokens_details": {"reasoning_tokens": 20}}
LITELLM = {"cache_creation_tokens": 800, "cached_tokens": 100}


@pytest.mark.parametrize(
    ("usage", "expected", "miscounted"),
    [
        ({"total_tokens": 1030, **REASONED}, Usage(1000, 0, 0, 30), False),
        ({"total_tokens": 1050, **REASONED}, Usage(1000, 0, 0, 50), False),
        ({"total_tokens": 5000, **REASONED}, Usage(1000, 0, 0, 30), True),
        ({"prompt_cache_hit_tokens": 900}, Usage(100, 0, 900, 30), False),
        ({"prompt_cache_hit_tokens": 1900}, Usage(0, 0, 1000, 30), True),
        ({"prompt_tokens_details": LITELLM}, Usage(100, 800, 100, 30), False),
        ({"cache_creation_input_tokens": 800}, Usage(200, 800, 0, 30), False),
    ],
)
def test_each_servers_way_of_counting(usage, expected, miscounted):
    reply = read_reply("openai", RawReply(200, "", json.dumps(chat(**usage)).encode()))
    assert (reply.usage, reply.miscounted) == (expected, miscounted)


def test_a_total_that_disagrees_with_its_parts_is_said_so(tmp_path):
    result = audit(recorded(tmp_path / "a.tare", (CHAT, chat(total_tokens=5000))))
    assert "own total disagrees with its parts: 1." in api.report(result)


PLAIN = {"input_tokens": 2100, "output_tokens": 100}
HOUR = {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 100}
SUMMARY, ADVICE = step("compaction", 60000, 2000), step("advisor_message", 900, 9, model="gpt-5")


@pytest.mark.parametrize(
    ("usage", "more", "expected"),
    [
        ({"iterations": [SUMMARY, step("message", 2100, 100)]}, {}, (62100, 0, 0, 2100)),
        (
            {"iterations": [step("message", 1000, 50), ADVICE, step("message", 1100, 50)]},
            {},
            (3000, 0, 0, 109),
        ),
        ({"cache_creation": HOUR, "cache_creation_input_tokens": 120}, {}, (2100, 120, 0, 100)),
        ({"cache_creation": HOUR, "cache_creation_input_tokens": 500}, {}, (2100, 500, 0, 100)),
        ({"cache_creation": HOUR, "cache_creation_input_tokens": 7}, {}, (2100, 120, 0, 100)),
        ({"speed": "fast", "inference_geo": "us"}, {}, (2100, 0, 0, 100)),
        ({"service_tier": "batch"}, {}, (2100, 0, 0, 100)),
        ({"output_tokens": 0}, {"stop_reason": "refusal"}, (0, 0, 0, 0)),
    ],
)
def test_a_recording_and_a_transcript_of_one_reply_agree(tmp_path, usage, more, expected):
    said = message(PLAIN | usage, **more)
    row = {"type": "assistant", "message": said, "timestamp": "2027-01-15T08:00:00Z"}
    rows.write(tmp_path / "a.jsonl", row)
    file = recorded(tmp_path / "a.tare", (MESSAGES, said))
    transcript, recording = (audit(x, totals_only=True) for x in (tmp_path / "a.jsonl", file))
    assert counts(recording) == expected
    assert (recording.models, recording.shortfall) == (transcript.models, transcript.shortfall)
    paid = read_recording(file).exchanges[0].reply.paid("claude-opus-4-6")
    assert sum(x.usage.total for x in paid) == sum(expected)


def test_a_background_response_is_counted_once_when_it_is_fetched(tmp_path):
    queued, done = response(None), response({"input_tokens": 2400, "output_tokens": 9000})
    polls = [("GET /responses/resp_1", x) for x in (queued, done, done)]
    result = audit(recorded(tmp_path / "a.tare", (RESPONSES, queued), *polls))
    assert (counts(result), result.shortfall) == ((2400, 0, 0, 9000), None)


@pytest.mark.parametrize(
    ("model", "tier", "dollars"),
    [
        ("gpt-6.2-sol", "default", 0.4),  # $2 a million, twice over
        ("gpt-6.2-sol", "ultrafast", 1.2),
        ("gpt-6.1-terra", "default", 0.25),
    ],
)
def test_a_twelve_hour_write_and_the_ultrafast_tier_have_their_prices(
    tmp_path, model, tier, dollars
):
    details = {"cache_write_tokens": 10**5, "cache_write_tokens_details": {"ttl_12h_tokens": 10**5}}
    usage = {"input_tokens": 10**5, "input_tokens_details": details, "output_tokens": 0}
    file = recorded(
        tmp_path / "a.tare", (RESPONSES, response(usage, service_tier=tier, model=model))
    )
    assert audit(file).totals.cost_usd == pytest.approx(dollars)


CALL = {"type": "function_call", "call_id": "c", "name": "stock", "arguments": "{}"}


@pytest.mark.parametrize(
    ("path", "events"),
    [
        (RESPONSES, [{"type": "response.output_item.done", "item": CALL}]),
        (CHAT, [{"choices": [{"delta": {"content": "He"}}]}]),
        ("/m:streamGenerateContent", [{"candidates": [{"content": {"parts": [{"text": "He"}]}}]}]),
        (
            MESSAGES,
            [
                {"type": "message_start", "message": message({**PLAIN, "output_tokens": 1})},
                {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", "index": 0, "delta": {"text": "He said " * 99}},
            ],
        ),
    ],
)
def test_a_client_that_hung_up_got_a_reply_and_the_audit_says_that_counts_are_missing(
    tmp_path, path, events
):
    file = recorded(tmp_path / "a.tare", (path, events), ended="hung-up")
    assert read_recording(file).exchanges[0].reply.pieces
    short = audit(file).shortfall
    assert short.uncounted_replies + short.unfinished_requests == 1
    broken = recorded(tmp_path / "b.tare", (path, events), ended="cut")
    assert read_recording(broken).exchanges[0].reply is None


VECTORS = {
    "model": "text-embedding-3-small",
    "data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}],
    "usage": {"prompt_tokens": 10**6},
}
EMBEDDING = "/openai/deployments/notes/embeddings", VECTORS, {"input": ["a", "b"]}


@pytest.mark.parametrize("chats", [0, 1])
def test_embeddings_are_priced_in_an_audit(tmp_path, chats):
    file = recorded(tmp_path / "a.tare", EMBEDDING, EMBEDDING, *[(CHAT, chat())] * chats)
    result = audit(file)
    assert result.models["text-embedding-3-small"].cost_usd == pytest.approx(0.04)
    assert (result.totals.requests, result.shortfall) == (2 + chats, None)
    assert "text-embedding-3-small" in api.report(result)
    first = read_recording(file).embeddings[0]
    assert (first.request.model, first.vectors) == ("notes", ([1], [2]))


@pytest.mark.parametrize(
    ("path", "body", "texts"),
    [
        ("/embeddings", {"model": "m", "input": "a"}, ("a",)),
        ("/embeddings", {"model": "m", "input": [1, 2]}, ("[1,2]",)),
        ("/embeddings", {"model": "m", "input": [[1], [2]]}, ("[1]", "[2]")),
        ("/models/m:embedContent", {"content": {"parts": [{"text": "a"}]}}, ("a",)),
        ("/models/m:batchEmbedContents", {"requests": [{"content": {"parts": "a"}}]}, ("a",)),
    ],
)
def test_embeddings_in_each_shape_are_read_and_written(path, body, texts):
    request = embeddings.read_request(path, json.dumps(body).encode())
    vectors = tuple([x] for x in range(len(texts)))
    assert (request.model, request.texts) == ("m", texts)
    written = embeddings.write_reply(request, vectors, 3)
    assert embeddings.read_reply(request, written).vectors == vectors


def test_an_api_that_tare_cannot_read_makes_the_audit_a_lower_bound(tmp_path):
    others = [(x, {}) for x in ("/v1beta/interactions", f"{MESSAGES}/count_tokens", "GET /models")]
    result = audit(recorded(tmp_path / "a.tare", (CHAT, chat()), *others))
    assert result.shortfall.uncounted_replies == 1


RATES = "input = 3\noutput = 15\ncache_read = 0.3\ncache_write = 4\n"


def test_a_prices_file_holds_for_dated_ids_and_its_gaps_are_named(tmp_path):
    usage = {"input_tokens": 10**6, "output_tokens": 0, "cache_creation": HOUR}
    file = recorded(tmp_path / "a.tare", (MESSAGES, message(usage, model="home-20250929")))
    (prices := tmp_path / "prices.toml").write_text(f"[home]\n{RATES}[hom]\n{RATES}")
    warnings = []
    result = run.audit([file], replay=False, prices=prices, warn=warnings.append)
    assert result.totals.cost_usd == pytest.approx(3 + 120 * 4e-6)
    assert [x for x in warnings if "no request used" in x] == [x for x in warnings if "'hom'" in x]
    assert any("'hom'" in x for x in warnings)
    report = api.report(result)
    assert "at least $3.00" in report
    assert "100 tokens of long cache writes are priced too low" in report
    prices.write_text(f"[home]\n{RATES}cache_write_1h = 4\n")
    assert audit(file, prices=prices).shortfall is None
