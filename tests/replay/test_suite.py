"""A verdict for each test, under the real pytest and xdist."""

import shlex

import pytest
from markdown_it import MarkdownIt

from tare import api
from tare.replay.report import layout
from tare.reporting import to_screen
from tests.replay.suite import FIRST, GREETING, PYTEST, REFUND, SECOND, TESTS, verdicts


def screen(result):
    text = to_screen(layout(result))
    assert len(text.splitlines()) <= 22 and max(map(len, text.splitlines())) <= 100
    return " ".join(text.split())


@pytest.mark.slow
def test_an_unchanged_suite_is_the_same_in_any_order_and_on_any_workers(suite):
    plain = suite.replay()
    suite.change("backwards")
    for result in plain, suite.replay("-n", "2"):
        assert (result.passed, result.change_per_cent, verdicts(result)) == (True, 0, {})
        assert len(result.tests) == TESTS and result.new == plain.old
        assert {*result.fixtures} == {GREETING, "<teardown of fixture greeting>"}


@pytest.mark.slow
def test_a_recording_made_under_xdist_replays_without_it(suite):
    serial = suite.replay(FIRST, SECOND)
    suite.recording.unlink()
    assert suite.record("-n", "2", "--dist", "each", FIRST, SECOND).requests == 20
    result = suite.replay(FIRST, SECOND)
    assert (result.passed, result.new.requests) == (True, serial.new.requests)


def test_one_test_gets_the_fixture_that_another_set_up_when_recorded(suite):
    result = suite.replay("-k", "second")
    assert (result.passed, [*result.tests], result.fixtures[GREETING].verdict) == (
        True,
        [SECOND],
        "same",
    )
    assert (result.tests_not_run, result.gone_tests) == (TESTS - 1, ())


def test_dearer_tests_fail_the_run_that_hides_them_and_come_first(suite, tare):
    suite.change("result-words=30", "test_first")
    suite.change("result-words=45", "test_second")
    run = tare("replay", "suite.tare", "--out", "out.json", "--", *PYTEST)
    result = api.load(suite.folder / "out.json")
    assert (run.returncode, result.verdict, result.flagged) == (1, "same", (SECOND, FIRST))
    assert result.tests[FIRST].causes[0].id == "tool-results"
    said = screen(result)
    assert said.startswith("Of 11 tests, 2 are dearer and 9 cost the same. The whole run costs")
    assert said.index(SECOND) < said.index(FIRST) and "--accept" in said
    assert api.report(result).startswith("# tare replay: dearer")


def test_a_change_that_only_breaks_the_shared_cache_fails_the_whole_run(suite):
    suite.edit("app.py", "return fixed + now", "return os.environ['PYTEST_CURRENT_TEST'] + now")
    result = suite.replay("-k", "many")
    assert (result.verdict, result.passed, verdicts(result)) == ("dearer", False, {})
    assert "the cache that the tests share" in screen(result)


def test_a_new_test_cannot_use_the_replies_of_another(suite):
    suite.add("def test_new(): app.converse('Refund order 909')")
    result = suite.replay("test_new.py", REFUND)
    assert (result.passed, verdicts(result)) == (False, {"test_new.py::test_new": "diverged"})
    assert "--record-missing" in screen(result) and "tare compare suite.tare" in screen(result)


@pytest.mark.parametrize(
    ("test", "change", "cause"),
    [
        ("test_first", "stop-early", "unused-reply"),
        ("test_first", "fails", "exit-status"),
        ("test_no_model", "fails", "exit-status"),
    ],
)
def test_a_test_that_now_fails_or_asks_less_diverges(suite, test, change, cause):
    suite.change(change, test)
    result = suite.replay("-k", "first or no_model")
    assert (result.verdict, result.divergences[0].id) == ("diverged", cause)


def test_a_known_failure_hides_no_new_one(suite):
    suite.change("fails", "test_first")
    suite.recording.unlink()
    assert suite.record("-k", "first or second or no_model").status == 1
    assert suite.replay(SECOND).passed and "1 test failed" in screen(suite.replay(FIRST))
    suite.change("fails", "test_no_model")
    assert "test_no_model" in suite.replay("-k", "first or no_model").divergences[0].quote


def test_a_skipped_test_is_left_out_but_a_run_of_nothing_cannot_pass(suite):
    suite.change("skips")
    assert [*suite.replay("-k", "refund or first").tests] == [FIRST]
    assert "was skipped" in screen(suite.replay("-k", "refund or no_model"))
    assert not suite.replay("--collect-only").passed


def test_accepting_a_part_changes_only_that_part(suite):
    suite.change("rules=400")
    assert suite.replay(REFUND, accept=True).accepted
    assert suite.replay(FIRST, accept=True).accepted
    assert verdicts(suite.replay(FIRST, SECOND, REFUND)) == {SECOND: "dearer"}


@pytest.mark.slow
def test_renamed_and_deleted_tests_are_reported_and_accept_drops_them(suite):
    suite.edit("test_orders.py", "def test_first(greeting)", "def no_test()")
    suite.edit("test_orders.py", "def test_second(greeting)", "def nor_this()")
    (suite.folder / "test_refunds.py").unlink()
    assert suite.replay("test_orders.py::test_many[300]", accept=True).gone_tests == ()
    assert suite.replay("test_orders.py").gone_tests == (FIRST, SECOND)
    result = suite.replay(accept=True)
    assert result.gone_tests == (FIRST, SECOND, REFUND) and "Dropped" in screen(result)
    assert len(suite.scopes) == TESTS - 3 and "order 909" not in suite.recording.read_text()
    after = suite.replay()
    assert (after.passed, after.gone_tests, len(after.tests)) == (True, (), TESTS - 3)


def test_a_file_that_cannot_be_imported_has_lost_no_tests(suite):
    suite.edit("test_refunds.py", "import app", "import missing")
    result = suite.replay("--continue-on-collection-errors")
    assert (result.passed, result.gone_tests) == (False, ())


def test_requests_on_import_and_in_a_nested_pytest_keep_their_place(suite):
    suite.add(
        "import subprocess, sys\napp.converse('Warm up on import')\n"
        f"def test_outer(): subprocess.run({[*PYTEST, REFUND]}, check=True)"
    )
    suite.recording.unlink()
    suite.record("test_new.py", "test_orders.py::test_many[300]")
    assert suite.scopes == {
        "<collection>",
        "test_new.py::test_outer",
        "test_orders.py::test_many[300]",
    }
    assert suite.replay("test_orders.py::test_many[300]").passed


def test_the_plugin_loads_without_autoload_and_its_absence_stops_no_pytest(suite, monkeypatch):
    hidden = api.replay(
        suite.recording, ["sh", "-c", f"PYTHONPATH=. {shlex.join(PYTEST)} {REFUND}"]
    )
    assert "add to PYTHONPATH" in screen(hidden)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert [*suite.replay(REFUND).tests] == [REFUND]


def test_ids_stay_text_and_hold_no_secret(suite):
    ids = ["<img src=x>|`[a](b)\x1b[31m\n# b", "ACME-1", "ACME-2"]
    suite.add(
        f"@pytest.mark.parametrize('x', {ids!r})\ndef test_id(x): app.converse(f'Hi, {{len(x)}}')"
    )
    suite.edit(
        "pytest.ini",
        "]\n",
        "]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n",
    )
    suite.recording.unlink()
    assert suite.record("test_new.py", redact=[r"ACME-\d"]).tests == 3
    assert "ACME-1" not in suite.recording.read_text()
    suite.change("rules=400")
    result = suite.replay("test_new.py")
    assert [*verdicts(result).values()] == ["dearer"] * 3
    assert "\\x1b[31m\\n# b" in screen(result)
    html = MarkdownIt().enable("table").render(api.report(result))
    assert "<img" not in html and "<a " not in html and "&lt;img src=x&gt;|`[a](b)" in html
