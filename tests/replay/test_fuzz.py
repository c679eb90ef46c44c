"""Whatever an app sends and its recording holds, a replay ends in a verdict or a message."""

from contextlib import suppress
from random import Random

import pytest

from tare import api
from tests.fuzzing import ROUNDS, damaged, damaged_json_lines
from tests.gateway.apis.test_dialects import BODIES
from tests.replay.posting import CHAT, GEMINI, MESSAGES, RESPONSES
from tests.test_fuzz import check_result

REPLAYS = ROUNDS // 5
"""Each starts a program, so there are fewer than for a reader."""
MODELS = {MESSAGES: "claude-haiku-4-5", CHAT: "gpt-4o", RESPONSES: "gpt-5", GEMINI: None}
each_api = pytest.mark.parametrize(("path", "body"), [*zip(MODELS, BODIES.values(), strict=True)])


def posts(path, body):
    return [(path, body | {"model": MODELS[path]} if MODELS[path] else body)] * 2


@each_api
def test_a_damaged_request_gets_a_reply_and_a_sound_verdict(posting, tmp_path, path, body):
    sound, verdicts = posts(path, body), set()
    posting.record(sound)
    for seed in range(REPLAYS):
        changed = damaged(sound[1][1], Random(seed))
        result = posting.replay([sound[0], (path, changed)])
        check_result(result, tmp_path)
        # The app fails if it gets no reply, or one that is not whole.
        assert "exit-status" not in [x.id for x in result.divergences], seed
        verdicts.add(result.verdict)
    assert verdicts - {"same"}


@each_api
def test_a_damaged_recording_is_replayed_or_refused(posting, tmp_path, path, body):
    sound, replayed = posting.record(posts(path, body)).recording.read_bytes(), 0
    for seed in range(REPLAYS):
        posting.recording.write_bytes(damaged_json_lines(sound, Random(seed)))
        with suppress(api.InputError):
            check_result(posting.replay(posts(path, body), accept=bool(seed % 2)), tmp_path)
            replayed += 1
    assert replayed


def test_half_an_emoji_in_a_models_name_does_not_lose_the_result(posting, tmp_path):
    sound = posts(MESSAGES, BODIES[MESSAGES])
    changed = [(path, body | {"model": "cut \ud83d"}) for path, body in sound]
    check_result(posting.record(sound).replay(changed), tmp_path)
    assert "cut \ufffd has no price" in (tmp_path / "saved.json").read_text(encoding="utf-8")
