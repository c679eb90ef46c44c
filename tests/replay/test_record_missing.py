"""`--record-missing` pays only for what a replay cannot answer, and loses nothing."""

import asyncio
import os
import subprocess
import sys

import pytest

from tare import api
from tare.conversation import cost
from tare.gateway import Reply, refusal, serve
from tare.gateway.apis import embeddings
from tare.prices import Prices
from tests.gateway.relaying import pointed_at
from tests.replay.posting import MESSAGES
from tests.replay.shop import app, provider, shop
from tests.replay.suite import FIRST, PYTEST, REFUND, SECOND, verdicts
from tests.replay.test_suite import screen

pytestmark = pytest.mark.slow

NEW = "test_new.py::test_new"


def chat(*texts):
    messages = [{"role": ("user", "assistant")[at % 2], "content": x} for at, x in enumerate(texts)]
    return MESSAGES, {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": messages}


def test_only_a_new_test_is_paid_for_and_it_then_replays(suite):
    suite.add("def test_new(): app.converse('Where is my order number 555, please?')")
    result, paid = suite.record_missing("-n", "2")
    assert len(paid) == 3 and all("555" in x.request.body.decode() for x in paid)
    rates = Prices.load(None).of("claude-sonnet-4-5")
    spent = sum(cost(x.reply.usage, rates) for x in paid)
    assert result.newly_recorded.spent_usd == pytest.approx(spent)
    assert result.passed and [name for name, x in result.tests.items() if x.recorded] == [NEW]
    assert "1 was recorded" in screen(result) and "on 3 requests" in screen(result)

    before = suite.recording.read_bytes()
    again, paid = suite.record_missing()
    assert (again.passed, paid, suite.recording.read_bytes()) == (True, [], before)
    assert again.tests[NEW].old_cost_usd > 0


def test_a_diverged_test_is_recorded_anew_and_a_dearer_one_stays_dearer(suite):
    suite.change('extra={"thinking":{"type":"adaptive"}}', "test_first")
    suite.change("rules=400", "test_second")
    result, paid = suite.record_missing(FIRST, SECOND)
    assert (len(paid), result.newly_recorded.dropped, result.passed) == (3, 3, False)
    after = suite.replay(FIRST, SECOND, REFUND)
    assert verdicts(result) == verdicts(after) == {SECOND: "dearer"}


def test_an_accepted_test_can_grow_by_a_conversation(suite):
    suite.change("rules=400")
    suite.edit("test_refunds.py", '909")', '909")\n    app.converse("Write a title")')
    result, paid = suite.record_missing(REFUND, accept=True)
    after = suite.replay(REFUND)
    assert (result.accepted, len(paid)) == (True, 2)
    assert (after.change_per_cent, after.new.requests) == (0, 5)
    suite.edit("test_refunds.py", 'title")', 'title")\n    app.converse("Sum it up")')
    assert suite.record_missing(REFUND)[0].passed
    after = suite.replay(REFUND)
    assert (after.change_per_cent, after.old.requests) == (0, 7)


@pytest.mark.parametrize(
    ("responder", "change", "cause"),
    [(lambda _: refusal(401, "no key"), "", "key is set"), (shop, "fails", "now fails")],
)
def test_a_run_that_went_wrong_replaces_nothing(suite, responder, change, cause):
    suite.change(f'{change} extra={{"top_k":3}}', "test_first")
    result, _ = suite.record_missing(FIRST, responder=responder)
    assert (result.passed, result.newly_recorded.saved) == (False, 0) and cause in screen(result)
    suite.change("", "test_first")
    assert suite.replay(FIRST).passed


def test_a_kill_keeps_the_old_recording_and_each_test_that_had_ended(suite):
    suite.add("def test_new(): app.converse('Write a title')")
    suite.change('extra={"top_k":3}', "test_refund")
    argv = [sys.executable, "-m", "tare", "replay", "suite.tare", "--record-missing", "--"]

    async def kills(request):
        if "909" in request.body.decode() and request.prompt.turn:
            while '"type":"amend"' not in suite.recording.read_text():
                await asyncio.sleep(0.05)
            tare.kill()
        return shop(request)

    with provider(kills):
        tare = subprocess.Popen([*argv, *PYTEST, NEW, REFUND], env=os.environ)
        assert tare.wait(timeout=600) == -9
    suite.change("", "test_refund")
    result = suite.replay()
    assert (result.passed, verdicts(result), NEW in result.tests) == (True, {}, True)


def test_without_pytest_a_new_conversation_is_added(recorded):
    recording = recorded()
    with provider() as server:
        result = api.replay(recording, app("new-request"), record_missing=True)
        assert (result.passed, len(server.take())) == (True, 2)
        assert api.replay(recording, app("new-request")).verdict == "same"
        assert not api.replay(recording, app("new-request model=claude-haiku-4-5")).passed
        assert server.take() == []


@pytest.mark.parametrize("words", ["api=anthropic", "api=responses", "api=openai"])
def test_a_conversation_is_paid_for_from_where_it_left_the_recording(recorded, words):
    recording = recorded(words)
    with provider(lambda _: Reply("I am sorry.")) as server:
        result = api.replay(recording, app(f"{words} tool-fails"), record_missing=True)
        assert sorted(x.request.prompt.news[-1].kind for x in server.take()) == [
            *["result"] * 2,
            *["user"] * 2,
        ]
    assert (result.newly_recorded.saved, result.newly_recorded.dropped) == (4, 4)
    after = api.replay(recording, app(f"{words} tool-fails"))
    assert (after.verdict, after.new.requests) == ("same", 6)


def test_a_similar_question_gets_its_own_reply_and_a_key_is_not_saved(posting, monkeypatch):
    old, new = chat("Where is order 101, please?"), chat("Where is order 303, please?")
    posting.record([old], [Reply("In Lyon.")])
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-shop-0123456789")
    with provider(lambda _: Reply(f"In Oslo, says {key}.")) as server:
        posting.replay([new, old], record_missing=True)
        assert [x.request.json for x in server.take()] == [new[1]]
    assert key not in posting.recording.read_text()
    assert posting.replay([new, old]).passed and "Lyon" in str(posting.last_reply)


def test_a_new_batch_of_embeddings_is_recorded(posting):
    def vectors(method, path, body):
        request = embeddings.read_request(path, body)
        return embeddings.write_reply(request, [[0.5]] * len(request.texts), 1000)

    def batch(*texts):
        return "/embeddings", {"model": "text-embedding-3-small", "input": texts}

    posting.record([batch("a"), batch("b", "c")], others=vectors)
    with serve(shop, others=vectors) as server, pytest.MonkeyPatch.context() as patch:
        for name, url in pointed_at(server.url).items():
            patch.setenv(name, url)
        recorded = posting.replay([batch("a"), batch("b", "d")], record_missing=True).newly_recorded
    assert (recorded.requests, recorded.dropped, recorded.spent_usd) == (1, 1, 0.00002)
    assert posting.replay([batch("a"), batch("b", "d")]).change_per_cent == 0
