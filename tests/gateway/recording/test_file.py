import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.errors import InputError
from tare.gateway import read_request
from tare.gateway.recording import read_recording
from tare.gateway.recording.rows import ExchangeRow, ExitRow
from tare.gateway.recording.tape import Tape
from tare.gateway.recording.writing import RecordingWriter, new_recording
from tests.gateway.recording.accepting import accepted_runs, append_run

RULES = "Answer as the help desk of a shop that sells bicycles would.\n"


def chat(turns, system=RULES):
    """Each request holds the whole history, and marks its own last message."""
    said = [
        {"role": "user", "content": f"This is the question of turn {x}, é!"} for x in range(turns)
    ]
    said[-1] = {**said[-1], "cache_control": {"type": "ephemeral"}}
    return json.dumps({"messages": said, "system": system}).encode()


def write(path, bodies):
    with new_recording(path) as writer:
        for number, body in enumerate(bodies):
            writer.reply(number, b"reply %d" % number)
            row = ExchangeRow(number=number, started=1, method="POST", path="/messages", status=200)
            writer.exchange(row, body)
        writer.write(ExitRow(3))
    return path


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "app.tare", map(chat, (1, 2, 3)))


def test_text_that_is_sent_again_is_stored_once(tmp_path):
    bodies = [chat(turns, f"It is {turns} o'clock.\n{RULES}") for turns in range(1, 51)]
    whole = write(tmp_path / "app.tare", bodies)
    assert [x.request.body for x in read_recording(whole).exchanges] == bodies
    text = whole.read_text()
    assert (text.count("sells bicycles"), text.count("question of turn 7,")) == (1, 1)


@given(st.lists(st.lists(st.sampled_from([b"},", b'"', b"\\n", b"\\", b"\xff", b"x" * 40, b"y"]))))
def test_any_bytes_come_back_from_the_tape_also_from_one_that_is_taken_up_again(parts):
    stored = b""
    for _ in range(2):
        tape = Tape(stored)
        for body in map(b"".join, parts):
            spans, new = tape.store(body)
            stored += new
            assert b"".join(stored[start:end] for start, end in spans) == body


@pytest.mark.slow
def test_it_opens_up_to_any_cut(file):
    data = file.read_bytes()
    for size in range(data.index(b"\n"), len(data) - 1):
        file.write_bytes(data[:size])
        recording = read_recording(file)
        whole = data[: size + 1].count(b'"hung-up"}\n')
        assert [x.raw.body for x in recording.exchanges] == [b"reply %d" % x for x in range(whole)]
        assert recording.is_cut


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
    ],
)
def test_it_survives_git_and_editors_and_can_still_be_added_to(file, saved):
    file.write_bytes(saved(file.read_bytes()))
    append_run(file, [[(read_request("/messages", chat(4)), 2)]])
    recording = read_recording(file)
    assert [x.request.body for x in recording.exchanges] == [chat(1), chat(2), chat(3)]
    assert (recording.status, [x.body for x, _ in accepted_runs(recording)[0]]) == (3, [chat(4)])


def test_the_last_whole_acceptance_holds_and_stores_nothing_twice(file):
    def accepted():
        return [
            [(x.body, place) for x, place in run] for run in accepted_runs(read_recording(file))
        ]

    def accept(*runs):
        append_run(file, [[(read_request("/messages", x), n) for x, n in run] for run in runs])

    assert accepted() == []
    accept([(chat(2), 1)])
    accept([(chat(5), 0)], [(chat(3), 2)])
    assert accepted() == [[(chat(5), 0)], [(chat(3), 2)]]
    assert file.read_text().count("sells bicycles") == 1
    file.write_bytes(file.read_bytes()[:-9])
    assert accepted() == [[(chat(2), 1)]]
    accept([(chat(6), 2)])
    assert accepted() == [[(chat(6), 2)]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"format":2', b'"format":3', "a newer tare wrote it.*upgrade tare"),
        (b"tare-recording", b"user", "not a recording"),
        (b'{"type":"reply","number":1', b"<<<<<<< HEAD", "line 6 is damaged"),
        (b"bicycles", b"***", "line 2 is damaged .an edit must keep its text at"),
        (b"[[0,", b"[[99999,", "text that is missing"),
        (b'"status":200', b'"status":0', "damaged"),
        (b'"content_type":""', b'"content_type":"a\\n"', "damaged"),
        (b'"started":1', b'"started":1e99', "damaged"),
        (b'"exit","status":3', b'"accept","runs":[[["/x",[],0]]]', "no model is asked"),
        (b'"exit","status":3', b'"tare-recording","format":1,"tare":""', "a second recording"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(file, old, new, cause):
    file.write_bytes(file.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_recording(file)


def test_nothing_is_overwritten_or_written_by_two_at_once(file, tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "nowhere")
    before = file.read_bytes()
    for path in (file, link, tmp_path):
        with pytest.raises(InputError, match="it exists"), new_recording(path):
            pass
    assert file.read_bytes() == before
    with new_recording(tmp_path / "new"), pytest.raises(InputError, match="another tare"):
        append_run(tmp_path / "new", [])


def test_after_a_failed_write_nothing_follows_that_could_refer_to_it():
    class Full:
        calls = 0

        def write(self, data):
            self.calls += 1
            raise OSError(28, "No space left on device")

    writer = RecordingWriter(disk := Full())
    writer.exchange(ExchangeRow(number=0, started=1, method="POST", path="/messages"), chat(1))
    assert (writer.fault.errno, disk.calls) == (28, 1)


def test_the_recording_of_release_0_2_0_opens_whole():
    """Made by four_apis.py."""
    recording = read_recording(Path(__file__).parents[2] / "released/0.2.0/four-apis.tare")
    apis = ["anthropic", "openai", "responses", "gemini"]
    assert [(x.api, x.reply.text) for x in recording.exchanges] == [
        (x, "In Lyon.") for x in apis
    ] * 2
    assert {x.request.prompt.pieces[-1].text for x in recording.exchanges[4:]} == {"Merci ☺"}
    assert {x.request.betas for x in recording.exchanges} == {None}
    assert [x.path for x in recording.others] == ["/v1/messages/count_tokens"] * 2
    [[(accepted, place)]] = map(list, accepted_runs(recording))
    assert (b"now?" in accepted.body, place, recording.status) == (True, 0, 0)


def test_ten_times_the_turns_take_about_ten_times_the_room(tmp_path):
    def size(turns):
        path, messages, bodies = tmp_path / f"{turns}.tare", [], []
        with new_recording(path) as writer:
            for turn in range(turns):
                said = f"Result {turn}:\nA line that every result of the tool repeats.\n{turn}"
                messages += [{"role": "user", "content": said}]
                bodies.append(json.dumps({"model": "m", "messages": messages}).encode())
                row = ExchangeRow(number=turn, started=1, method="POST", path="/messages")
                writer.exchange(row, bodies[-1])
        assert [x.request.body for x in read_recording(path).exchanges] == bodies
        return path.stat().st_size

    assert size(200) < 12 * size(20)
