import json
import random
import sys
from pathlib import Path

import pytest

from tare import api
from tare.gateway import Call, Piece, Prompt, RawReply, Reply
from tare.replay import matching
from tare.replay.matching import MAX_USES, SHORTLIST, Matcher, without_retried
from tare.replay.steps import AskedRequest, OriginalExchange
from tests.checks import ROOT
from tests.replay.shop import provider

EXCHANGES = sorted((ROOT.parent / "shared/exchanges").glob("*/*.json"))
POSTER = """
import json, os, sys, urllib.error, urllib.request
for exchange in json.load(open(sys.argv[1])):
    url, body = os.environ["OPENAI_BASE_URL"] + exchange["path"], json.dumps(exchange["request"])
    try:
        reply = urllib.request.urlopen(url, body.encode())
    except urllib.error.HTTPError as error:
        reply = error
    assert (reply.status, reply.read().decode()) == (exchange["status"], exchange["text"])
"""


def asked(*said, system="Be brief.", api="anthropic", stream=False, **fields):
    """Bare texts are the user's and the model's, in turn."""
    pieces = [
        x if isinstance(x, Piece) else Piece(("user", "assistant")[at % 2], x)
        for at, x in enumerate(said)
    ]
    return AskedRequest(api, stream, Prompt((Piece("system", system), *pieces), **fields))


def original(index, request, reply=Reply("Yes.")):  # noqa: B008
    return OriginalExchange(index, request, RawReply(200 if reply else 529, "", b""), reply, 1)


def matches(recorded, *requests):
    originals = [
        original(at, *x) if type(x) is tuple else original(at, x) for at, x in enumerate(recorded)
    ]
    matcher = Matcher(originals)
    return [found and found.position for found in map(matcher.match, requests)]


@pytest.mark.parametrize("other", [{"api": "openai"}, {"stream": True}, {"output_fields": ("a",)}])
def test_a_candidate_has_the_requests_form(other):
    assert matches([asked("hello")], asked("hello", **other), asked("hello")) == [None, 0]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("one two three four", "One, two: five six seven eight", 0),
        ("one two three four", "one five six seven eight", None),
        ("one two", "a long preamble that now stands before one two", 0),
        ("我的订单在哪里", "请问我的订单现在在哪里", 0),
        ("", "", 0),
        ("hello", "", None),
    ],
)
def test_the_newest_message_must_share_half_the_shorter_ones_words(old, new, found):
    assert matches([asked(old)], asked(new)) == [found]


def answering(call_id, question="find it"):
    return asked(question, Piece("call", "{}", "f", call_id), Piece("result", "x", "", call_id))


def test_an_issued_call_id_decides_whatever_the_words():
    first = (
        asked("find it"),
        Reply(calls=(Call("f", {}, "a"), Call("f", {}, "b"), Call("f", {}, "c"))),
    )
    recorded = [first, answering("a"), answering("b")]
    assert matches(recorded, answering("b", "quite other words"), answering("c")) == [2, None]
    assert matches(recorded, answering("made-up"), answering("made-up", "other")) == [1, None]


def test_the_same_reply_comes_before_the_nearest_turn():
    recorded = [asked("hi", "A", "go on"), asked("hi", "X", "and", "B", "go on")]
    assert matches(recorded, asked("hi", "B", "go on")) == [1]


def test_previous_response_id_names_the_reply():
    recorded = [asked("go on", previous_id=x) for x in "ab"]
    assert matches(recorded, asked("go on", previous_id="b", system="New.")) == [1]


def test_the_nearest_turn_comes_before_unused():
    early, late = asked("go", "A", "go"), asked("go", "A", "go", "A", "go")
    assert matches([early, late], late, late, early) == [1, 1, 0]


def test_unused_comes_before_the_same_body_and_that_before_recorded_order():
    one, other = asked("hi", system="One."), asked("hi", system="Other.")
    assert matches([one, other], other, other, other) == [1, 0, 1]


def test_the_nearest_system_prompt_tells_agents_with_one_task_apart():
    roles = "You write the draft.", "You check the facts."
    new = [asked("the task", system=f"{role} Today is Monday.") for role in reversed(roles)]
    assert matches([asked("the task", system=role) for role in roles], *new) == [1, 0]


def test_a_reply_is_given_ten_times_at_most():
    assert matches([asked("hi")], *[asked("hi")] * (MAX_USES + 1)) == [0] * 10 + [None]


def test_only_an_error_that_was_answered_later_is_skipped():
    said = [("a", None), ("b", None), ("a", Reply("ok")), ("a", None)]
    originals = [original(at, asked(text), reply) for at, (text, reply) in enumerate(said)]
    assert [x.position for x in without_retried(originals)] == [1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize("wording", ["Ticket {} is about a late order", "Ticket {}: a late order"])
def test_each_of_many_similar_requests_finds_its_own_among_few_candidates(wording, monkeypatch):
    numbers = random.Random(0).sample(range(2000), 2000)
    recorded = [asked(f"Ticket {x} is about a late order") for x in range(2000)]
    fits, tried = matching._fits, []
    monkeypatch.setattr(matching, "_fits", lambda *x: tried.append(x) or fits(*x))
    assert matches(recorded, *(asked(wording.format(x), system="New.") for x in numbers)) == numbers
    assert len(tried) <= 2000 * 3 * SHORTLIST


@pytest.mark.slow
@pytest.mark.parametrize("path", EXCHANGES, ids=lambda path: path.stem)
def test_real_traffic_is_matched_reply_for_reply_with_and_without_a_change(path, tmp_path):
    exchanges = json.loads(path.read_text())
    for x in exchanges:
        x["text"] = x["response"] if isinstance(x["response"], str) else json.dumps(x["response"])
    replies = (RawReply(x["status"], x["content_type"], x["text"].encode()) for x in exchanges)
    script, recording = tmp_path / "script.json", tmp_path / "real.tare"
    script.write_text(json.dumps(exchanges))
    command = [sys.executable, "-S", "-c", POSTER, str(script)]
    with provider(lambda request: next(replies)):
        assert api.record(command, out=recording).status == 0
    if all(x["status"] >= 400 for x in exchanges):
        with pytest.raises(api.InputError, match="every request in it failed"):
            api.replay(recording, command)
        return
    result = api.replay(recording, command)
    assert (result.verdict, result.old) == ("same", result.new)

    for x in exchanges:
        lengthen(x["request"], path)
    script.write_text(json.dumps(exchanges))
    result = api.replay(recording, command)
    assert result.divergences == ()
    assert result.new.prompt_tokens >= result.old.prompt_tokens + 300 * result.old.requests


def lengthen(request, path: Path):
    text = "Be kind. " * 100
    match path.parent.name:
        case "messages":
            request["system"] = text + json.dumps(request.get("system"))
        case "completions":
            request["messages"].insert(0, {"role": "system", "content": text})
        case "responses":
            request["instructions"] = text + (request.get("instructions") or "")
        case "gemini":
            request.setdefault("systemInstruction", {"parts": []})["parts"].append({"text": text})
