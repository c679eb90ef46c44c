"""Damaged requests, replies and recordings are read or refused, and never crash a reader."""

import json
import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

from tare.errors import InputError
from tare.gateway import Call, RawReply, Reply, read_reply, read_request, write_reply
from tare.gateway.apis import FaultyRequest
from tare.gateway.metering import ProviderStore, segments
from tare.gateway.recording import read_recording
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tests.gateway.apis.test_dialects import BODIES, asked
from tests.gateway.recording.accepting import accepted_runs

ROUNDS = int(os.environ.get("TARE_FUZZ_ROUNDS", 300))
RELEASED = Path(__file__).parents[2] / "released/0.2.0/four-apis.tare"
ODD = [None, True, -1, 1e99, 10**30, "", "text", "\ud83d", "[" * 2000, [], [1], [[]], {}, {"a": {}}]


def damaged(value, random):
    """With one member, at any depth, dropped or replaced."""
    value = deepcopy(value)
    places, holders = [], [value]
    for holder in holders:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            holders += [holder[key]] * isinstance(holder[key], dict | list)
    holder, key = random.choice(places)
    holder[key] = random.choice(ODD)
    if random.random() < 0.2:
        del holder[key]
    return value


def damaged_lines(data, random):
    lines = data.split(b"\n")
    at = random.choice([at for at, line in enumerate(lines) if line.endswith(b"}")])
    lead, brace, rest = lines[at].partition(b"{")
    changed = lead + json.dumps(damaged(json.loads(brace + rest), random)).encode()
    half = lines[at][: random.randrange(len(lines[at]))]
    lines[at : at + 1] = random.choice([[changed]] * 7 + [[], [lines[at]] * 2, [half + b"\xff"]])
    return b"\n".join(lines)


@pytest.mark.parametrize("path", BODIES)
def test_requests(path):
    random = Random(path)
    for _ in range(ROUNDS):
        with suppress(FaultyRequest):
            request = read_request(path, json.dumps(damaged(BODIES[path], random)).encode())
            segments(ProviderStore().whole(request), len)
            assert all(type(x.text + x.name + x.call_id) is str for x in request.prompt.pieces)
            assert read_reply(request.api, write_reply(request, Reply("ok"))) == Reply("ok")


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize("stream", [False, True])
def test_replies(path, stream):
    request, random = asked(path, stream), Random(path)
    raw = write_reply(request, Reply("so", (Call("t", {"a": 1}),)))
    for _ in range(ROUNDS):
        try:
            body = damaged_lines(raw.body, random)
            reply = read_reply(request.api, RawReply(200, raw.content_type, body))
        except ValueError:
            continue
        assert all(type(x.text + x.name + x.call_id) is str for x in reply.pieces)
        assert reply.usage is None or 0 < reply.usage.context <= reply.usage.total < 2**56


def test_recordings(tmp_path):
    file, random, data = tmp_path / "damaged.tare", Random(0), RELEASED.read_bytes()
    for _ in range(ROUNDS):
        file.write_bytes(damaged_lines(data, random))
        with suppress(InputError):
            recording = read_recording(file)
            assert all(recording.exchanges[at] for run in accepted_runs(recording) for _, at in run)
        read_transcript(str(file), detail=Detail.TEXT)


def test_what_is_nested_too_deeply_is_no_crash():
    call = {"type": "tool_use", "input": "[" * 5000}
    assert asked(messages=[{"role": "assistant", "content": [call]}]).prompt.turn == 1
    content = "text"
    for _ in range(300):
        content = [{"type": "tool_result", "content": content}]
    assert asked(messages=[{"role": "user", "content": content}]).prompt.model == "m"
