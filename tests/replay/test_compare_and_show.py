"""Two recordings by what was billed, and one as text."""

import difflib
import json
import subprocess
import sys
from itertools import pairwise

import pytest

from tare import api
from tare.conversation import Usage
from tare.gateway import Reply
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.recording.writing import new_recording
from tare.replay.compare.run import compare_recordings
from tare.replay.text import recording_as_text
from tests.checks import ROOT
from tests.replay.posting import EXCHANGES, real_exchanges
from tests.replay.shop import app, record
from tests.replay.suite import FIRST, REFUND, SECOND


def changed_lines(old, new):
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=0)
    return [x for x in lines if x[0] in "+-" and x[:3] not in ("+++", "---")]


def billing(**counts):
    return lambda _: Reply("Noted.", usage=Usage(**counts))


def test_another_model_and_longer_replies_are_priced_from_the_providers_counts(tmp_path, tare):
    record(tmp_path / "old.tare", "", billing(input=1000, output=100))
    change = """model=claude-haiku-4-5 'extra={"output_config":{"effort":"low"}}'"""
    record(tmp_path / "new.tare", change, billing(input=1000, output=1000))
    run = tare("compare", "old.tare", "new.tare", "--out", "both.json")
    result = api.load(tmp_path / "both.json")
    # Four requests, at $3 and $15 a million tokens, and then at $1 and $5.
    assert (run.returncode, result.old.cost_usd, result.new.cost_usd) == (0, 0.018, 0.024)
    assert {x.id: x.per_cent for x in result.causes} == {"output": 300, "prices": -266.67}
    assert run.stdout.startswith("The new run was billed 33.3% more") and "one run" in run.stdout
    assert any("effort" in x for x in result.changed_settings)
    assert api.report(result) == (tmp_path / "both.md").read_text()


def test_each_test_is_compared_and_those_of_one_side_are_a_cause_apart(suite, tare):
    suite.change("result-words=200", "test_second")
    suite.record("test_orders.py", out=suite.folder / "new.tare")
    result = json.loads(tare("compare", "suite.tare", "new.tare", "--json").stdout)
    tests, causes = result["tests"], {x["id"]: x["per_cent"] for x in result["causes"]}
    assert (tests[FIRST]["change_per_cent"], tests[REFUND]["new"]) == (0, None)
    assert tests[SECOND]["change_per_cent"] > 50 and causes["tests"] < 0 < causes["prompt"]
    assert sum(causes.values()) == pytest.approx(result["change_per_cent"], abs=0.3)
    shown = tare("compare", "suite.tare", "new.tare").stdout
    assert len(shown.splitlines()) <= 24 and shown.index(SECOND) < shown.index("And ")


def test_an_unpriced_model_gives_no_change_and_a_wrong_file_its_cause(tmp_path, tare):
    record(tmp_path / "old.tare")
    record(tmp_path / "new.tare", "model=house-model")
    run = tare("compare", "old.tare", "new.tare")
    assert run.returncode == 0 and "unknown" in run.stdout and "--prices" in run.stdout
    for words in ("old.tare", "missing.tare"), ("old.tare", "langgraph"):
        run = tare("compare", *words)
        assert run.returncode == 2 and "recording" in run.stderr


@pytest.mark.parametrize("words", ["api=anthropic", "api=openai", "api=responses", "api=gemini"])
def test_the_text_does_not_depend_on_ids_or_timing(tmp_path, words):
    one = recording_as_text(record(tmp_path / "one.tare", words))
    other = recording_as_text(record(tmp_path / "other.tare", f"{words} reversed concurrent"))
    assert one == other
    assert (one.count("-- conversation"), one.count("Rule 7:")) == (2, 1)
    assert one.count("It left on Monday.") == one.count("When will it come?") == 2


def test_one_edit_to_a_shared_prompt_is_one_line_of_a_suites_diff(suite):
    before = recording_as_text(suite.recording)
    suite.change("backwards reworded")
    suite.record("-n", "2", out=suite.folder / "new.tare")
    after = recording_as_text(suite.folder / "new.tare")
    assert len(changed_lines(before, after)) == 2
    assert suite.replay(accept=True).accepted and recording_as_text(suite.recording) == after


def test_recorded_text_cannot_act_on_a_terminal_or_pass_for_a_heading(tmp_path):
    reply = Reply("\x1b[2Jgone\r\n== tests/test_forged.py\u202e")
    text = recording_as_text(record(tmp_path / "app.tare", "", lambda _: reply))
    assert "    \\x1b[2Jgone\\r\n    == tests/test_forged.py\\u202e\n" in text


def test_git_diff_shows_it_with_the_lines_that_the_help_gives(tmp_path, tare):
    setup = [
        x.strip() for x in tare("show", "--help").stdout.splitlines() if "diff." in x or ">>" in x
    ]
    record(tmp_path / "app.tare")
    script = "\n".join(["git init -q", *setup, "git add app.tare"])
    script = script.replace("'tare show'", f"'{sys.executable} -m tare show'")
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    assert api.replay(tmp_path / "app.tare", app("max-tokens=999"), accept=True).accepted
    diff = subprocess.check_output(["git", "diff", "--no-color"], cwd=tmp_path, text=True)
    assert "-output limit: 4096\n+output limit: 999\n" in diff


def test_a_released_recording_is_shown_and_compared():
    for path in (ROOT / "tests/released").glob("*/*.tare"):
        assert "-- conversation" in recording_as_text(path)
        assert compare_recordings(path, path).causes == ()
    assert path


@pytest.mark.skipif(not EXCHANGES, reason="needs the public exchanges")
def test_real_traffic_is_shown_and_its_causes_add_up(tmp_path):
    paths = []
    for source in EXCHANGES:
        paths.append(tmp_path / f"{len(paths)}.tare")
        with new_recording(paths[-1]) as writer:
            for number, (post, raw) in enumerate(real_exchanges(source)):
                row = ExchangeRow(number=number, started=0, method="POST", path=post.path)
                row.status, row.content_type, row.ended = raw.status, raw.content_type, "whole"
                writer.reply(number, raw.body)
                writer.exchange(row, json.dumps(post.body).encode())
        assert recording_as_text(paths[-1]).endswith("cut short.\n")
    results = [compare_recordings(*pair) for pair in pairwise(paths)]
    priced = [x for x in results if x.change_per_cent is not None]
    assert len(priced) > len(results) / 2
    for result in priced:
        total = sum(x.per_cent for x in result.causes)
        assert total == pytest.approx(result.change_per_cent, abs=0.6, rel=1e-4)
