import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare import terminal


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]0;a title\x07text", "text"),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("one\r\ntwo\tthree", "one\ntwo\tthree"),
        ("shown\rhidden", "shown\ufffdhidden"),
        ("a\u202eb\udc80", "a\ufffdb\ufffd"),
        ("fév 日本語 🙂", "fév 日本語 🙂"),
    ],
)
def test_only_what_a_terminal_would_act_on_is_removed(text, shown):
    assert terminal.plain(text) == shown


@given(st.text(st.sampled_from("\x1b[]0;m\x07\\\r\n\x9b") | st.characters(codec=None)))
def test_no_control_character_is_left(text):
    left = {x for x in terminal.plain(text) if unicodedata.category(x) in ("Cc", "Cs")}
    assert left <= {"\n", "\t"}


def test_results_go_to_stdout_and_the_rest_to_stderr(capsys):
    terminal.say("[red]result\x1b[2J")
    terminal.progress("working\x1b[2J")
    terminal.warn("careful")
    terminal.quiet("unseen")
    assert capsys.readouterr() == ("[red]result\n", "working\nwarning: careful\n")


def test_in_a_pipe_a_stage_is_one_line_however_often_it_advances(capsys):
    for done in range(5):
        terminal.progress(terminal.advance("reading", done, 4))
    terminal.warn("odd")
    assert capsys.readouterr().err == "reading\nwarning: odd\n"


def test_on_a_terminal_progress_is_one_bar_that_the_answer_replaces(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    terminal.progress("starting")
    terminal.progress(terminal.advance("reading", 1, 4))
    terminal.say("done")
    shown = capsys.readouterr()
    assert shown.err.split("\r\x1b[K") == ["", "starting", f"[{'#####':20}] reading: 25%", ""]
    assert shown.out == "done\n"


def test_on_a_terminal_a_warning_wraps_between_words(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "20")
    terminal.warn("spread by 25% or more")
    assert capsys.readouterr().err == "warning: spread by\n25% or more\n"
