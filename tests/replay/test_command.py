"""`tare replay` as a user runs it, and `--accept`."""

import json
import sys

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from tare import api
from tare.gateway.recording import read_recording
from tare.replay.report import layout
from tare.replay.result import CostCause, Divergence
from tare.reporting import to_screen
from tests.replay.shop import app


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "verdict", "status"),
    [
        ("", "same", 0),
        ("rules=150", "cheaper", 0),
        ("time", "dearer", 1),
        ("exit=3", "diverged", 1),
    ],
)
def test_the_status_is_the_verdicts_and_stdout_is_only_json(
    tare, recorded, change, verdict, status
):
    run = tare("replay", recorded(), "--json", "--", *app(change))
    result = json.loads(run.stdout)
    assert (run.returncode, result["kind"], result["verdict"]) == (status, "replay", verdict)
    assert {"requests", "prompt_tokens", "cost_usd"} <= result["old"].keys() & result["new"].keys()
    assert "the app is done" in run.stderr


@pytest.mark.slow
def test_the_command_keeps_stdout_and_the_report_is_beside_the_result(tare, recorded, tmp_path):
    run = tare("replay", recorded(), "--threshold=1%", "--out=r.json", "--", *app("rules=275"))
    assert (run.returncode, run.stdout.splitlines()[0]) == (1, "the app is done")
    assert "--accept" in run.stdout
    assert tare("report", "r.json").stdout == (tmp_path / "r.md").read_text()


def test_help_warns_of_the_tools_before_its_first_example(tare):
    for run in tare("replay", "--help"), tare("--help"):
        assert run.stdout.index("really run") < run.stdout.index("-- python app.py")
        assert len(run.stdout.splitlines()) <= 24


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.tare", "`tare record` makes a recording"),
        ("app.tare --runs 0", "from 1 to 100"),
        ("app.tare --threshold 0.05", "write 5%"),
        ("app.tare --out app.tare", "would replace the recording"),
        ("app.tare --out report.md", "name a .json file"),
        ("app.tare --prices missing.toml", "missing.toml"),
    ],
)
def test_bad_usage_is_refused_before_any_tool_can_run(tare, recorded, tmp_path, arguments, cause):
    before = recorded().read_bytes()
    run = tare("replay", *arguments.split(), "--", "touch", "ran")
    assert (run.returncode, cause in run.stderr) == (2, True), run.stderr
    assert {x.name: x.read_bytes() for x in tmp_path.iterdir()} == {"app.tare": before}


@pytest.mark.parametrize("command", [[], "python app.py", ["no-such-program"]])
def test_a_command_that_cannot_run_is_bad_input(recorded, command):
    with pytest.raises(api.InputError):
        api.replay(recorded(), command)


@pytest.mark.parametrize(("code", "cause"), [("pass", "base URL"), ("exit(7)", "status 7")])
def test_a_command_that_made_no_request_does_not_pass(recorded, code, cause):
    result = api.replay(recorded(), [sys.executable, "-c", code])
    assert (result.verdict, [x.id for x in result.divergences]) == ("diverged", ["no-request"])
    assert cause in result.divergences[0].text


def test_no_further_run_starts_once_one_has_diverged(changed, tmp_path):
    assert changed("set-order exit=1", runs=3).runs == 1
    assert (tmp_path / "processes").read_text() == "x"


def test_a_recording_that_was_cut_short_replays_up_to_the_cut(recorded):
    recording, said = recorded(), []
    whole = recording.read_bytes()
    recording.write_bytes(whole[: whole.rindex(b'{"type":"exchange"') + 20])
    result = api.replay(recording, app(), progress=said.append)
    assert (result.old.requests, result.verdict) == (5, "diverged")
    assert "cut short" in said[0]


def test_an_accepted_run_is_the_old_side_and_the_replies_stay(recorded):
    recording = recorded()
    before = recording.read_bytes()
    result = api.replay(recording, app("times=2 rules=500"), accept=True)
    assert (result.verdict, result.accepted, result.passed) == ("dearer", True, True)
    assert recording.read_bytes().startswith(before)
    assert len(read_recording(recording).exchanges) == 6

    again = api.replay(recording, app("times=2 rules=500"))
    assert (again.verdict, again.old, again.against_accepted) == ("same", result.new, True)
    assert api.replay(recording, app("times=2 rules=750")).verdict == "dearer"
    back = api.replay(recording, app(), accept=True)
    assert (back.verdict, back.new) == ("cheaper", result.old)
    assert api.replay(recording, app()).verdict == "same"


@pytest.mark.slow
@pytest.mark.parametrize("base", ["", "api=responses"])
def test_every_process_of_an_accepted_run_is_kept(recorded, base):
    recording, command = recorded(base), app(f"{base} set-order")
    assert api.replay(recording, command, runs=2, accept=True).verdict == "dearer"
    assert api.replay(recording, command, runs=2).change_per_cent == 0


def test_accept_adds_no_key_that_a_tool_printed(recorded):
    recording = recorded()
    assert api.replay(recording, app("key=sk-fixed-in-the-code"), accept=True).accepted
    assert b"[key]" in recording.read_bytes()
    assert b"sk-fixed" not in recording.read_bytes()


def test_a_recording_that_git_gave_windows_line_ends_replays_and_accepts(recorded):
    recording = recorded()
    recording.write_bytes(recording.read_bytes().replace(b"\n", b"\r\n"))
    assert api.replay(recording, app("rules=500"), accept=True).verdict == "dearer"
    assert api.replay(recording, app("rules=500")).verdict == "same"


@pytest.mark.slow
def test_accept_exits_0_but_refuses_a_run_that_diverged(tare, recorded):
    before = (recording := recorded()).read_bytes()
    run = tare("replay", recording, "--accept", "--", *app("stop-early"))
    assert (run.returncode, recording.read_bytes()) == (1, before)
    assert "cannot be accepted" in run.stdout
    assert tare("replay", recording, "--accept", "--", *app("time")).returncode == 0


def test_the_fullest_summary_fits_one_screen_with_the_paths_of_its_files(changed):
    result = changed("time")
    causes = (*result.causes, *[CostCause("tool-results", 5, "It grew " * 10)] * 9)
    full = replace(result, causes=causes, unpriced=("house-model",), new_time_in_prompt="x" * 80)
    divergences = tuple(Divergence("no-match", "word " * 18, "y" * 81, 1000) for _ in range(30))
    for each in full, replace(result, verdict="diverged", divergences=divergences):
        lines = to_screen(layout(each)).splitlines()
        assert len(lines) <= 22
        assert max(map(len, lines)) <= 100


def test_a_prompts_text_stays_text_in_a_pull_request(changed):
    text = "`@team` <img src=x> | ![a](b) \x1b[31m\n# title"
    result = changed("time")
    dearer = replace(result, causes=(replace(result.causes[0], quotes=(text, text)),))
    diverged = replace(result, divergences=(Divergence("tool-error", "An error", text),))
    for each in dearer, diverged:
        page = MarkdownIt().render(api.report(each))
        assert "<code>`@team` &lt;img src=x&gt; | ![a](b)" in page
        assert "<img" not in page and "\x1b" not in page + to_screen(layout(each))
