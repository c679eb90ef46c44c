import json
from dataclasses import replace
from pathlib import Path

import pytest

from tare.audit.run import audit
from tare.conversation import Kind, Usage
from tare.conversation.record import BreakCause
from tare.errors import InputError
from tare.gateway import Call, Reply, read_request, refusal, write_reply
from tare.gateway.recording.rows import ExchangeRow, ExitRow
from tare.gateway.recording.writing import new_recording
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tests.gateway.recording.accepting import append_run

USAGE = Usage(input=1000, cache_read=10_000, output=100)
LISTING = Reply(calls=(Call("bash", {"command": "git log"}),))


def write(file, *exchanges, path="/v1/messages"):
    with new_recording(file) as writer:
        for number, (fields, reply) in enumerate(exchanges):
            body = json.dumps({"model": "claude-haiku-4-5", **fields}).encode()
            if isinstance(reply, Reply):
                reply = write_reply(read_request(path, body), replace(reply, usage=USAGE))
            writer.reply(number, reply.body)
            row = ExchangeRow(number=number, started=1.79e9 + number, method="POST", path=path)
            row.status, row.content_type = reply.status, reply.content_type
            writer.exchange(row, body)
        writer.write(ExitRow(0))
    return file


def chat(ask, output=None, system="Help."):
    call = {"type": "tool_use", "id": "own", "name": "bash", "input": {"command": "git log"}}
    result = {"type": "tool_result", "tool_use_id": "own", "content": output}
    turn = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return {"system": system, "messages": [{"role": "user", "content": ask}, *turn * bool(output)]}


@pytest.fixture
def file(tmp_path):
    return write(
        tmp_path / "app.tare",
        (chat("one"), LISTING),
        (chat("two"), refusal(529, "busy")),
        (chat("two"), LISTING),
        (chat("one", "log of one"), Reply("done")),
        (chat("two", "log of two", system="It is noon. Help."), Reply("done")),
    )


def test_requests_that_interleave_are_sorted_into_their_conversations(file):
    one, two = read_transcript(str(file), detail=Detail.TEXT).conversations
    assert [[x.text for x in request.added] for request in two.requests] == [
        ["two"],
        ["log of two"],
    ]
    [result] = one.requests[1].added
    assert (result.source.kind, result.use.command) == (Kind.SHELL, "git log")
    assert [x.requests[1].change for x in (one, two)] == [None, BreakCause.PROMPT]


def test_a_conversation_that_the_provider_holds_is_one_conversation(tmp_path):
    result = {"type": "function_call_output", "call_id": "c", "output": "log"}
    file = write(
        tmp_path / "app.tare",
        ({"input": "one"}, Reply(calls=(Call("lookup", {}, "c"),), id="r")),
        ({"input": [result], "previous_response_id": "r"}, Reply("done")),
        path="/responses",
    )
    [conversation] = read_transcript(str(file), detail=Detail.SIZES).conversations
    assert [(x.source.tool, x.size) for x in conversation.requests[1].added] == [("lookup", 3)]


def test_the_bill_is_the_providers_without_errors_copies_or_accepted_runs(file, tmp_path):
    (tmp_path / "copy.tare").write_bytes(file.read_bytes())
    append_run(file, [[(read_request("/messages", json.dumps(chat("more")).encode()), 0)]])
    totals = audit([tmp_path], totals_only=True).totals
    # Each: 1,000 tokens at $1 a million, 10,000 at $0.10 and 100 at $5.
    assert (totals.requests, totals.cost_usd) == (4, pytest.approx(4 * 0.0025))


def test_a_cut_and_a_reply_without_usage_are_not_silent(tmp_path):
    broken = replace(refusal(200, "half a reply"), cut=True)
    file = write(tmp_path / "app.tare", (chat("one"), LISTING), (chat("two"), broken))
    file.write_bytes(file.read_bytes()[:-5])
    result = audit([file], totals_only=True)
    assert (result.totals.requests, result.shortfall.uncounted_replies) == (1, 1)
    assert "cut short" in result.history.skipped.cause


def test_a_newer_recording_is_refused(file):
    file.write_bytes(file.read_bytes().replace(b'"format":2', b'"format":9'))
    with pytest.raises(InputError, match=r"app.tare: a newer tare .* upgrade tare$"):
        audit([file])


def test_the_recording_of_release_0_2_0_is_audited(tare):
    released = Path(__file__).parents[1] / "released/0.2.0/four-apis.tare"
    done = tare("audit", released, "--no-replay", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["totals"]["requests"], result["history"]["conversations"]) == (8, 4)
