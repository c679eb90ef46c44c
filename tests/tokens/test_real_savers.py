"""How the real savers' calls are booked. Each saver's own cases are in tests/savers."""

import os
import sys

import pytest

from tare.counting import tokenizer
from tare.results import to_json
from tests.tokens.repositories import repository, snapshot
from tests.tokens.runs import by_id, run, steps

pytestmark = pytest.mark.field

FILES = {
    "rows.txt": "row 1\n",
    "latin.txt": b"a\n\xe9\nb\n",
    "few/one.txt": "1\n",
    "few/two.txt": "2\n",
    "shapes.py": "def area(radius):\n    return radius\n\n\ndef volume():\n    return area(1)\n",
}
SURROUNDINGS = "echo HOME=$HOME; git config user.name; git log -1 --format=%an"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    (folder / ".gitconfig").write_text("[user]\nname = Own_Setting\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        yield folder


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("cases") / "repo", FILES)


@pytest.fixture(scope="module")
def untouched(home, repo):
    return snapshot(home), snapshot(repo)


@pytest.fixture(scope="module")
def rtk(repo, home, untouched):
    scenarios = {
        "flood": {"run": "seq 1 5000000", "expect": ["17"]},
        "find-missing": {"run": "find missing -name '*.py'", "exit": 1},
        "latin": {"run": "cat latin.txt", "expect": ["b"]},
        "surroundings": {"run": f"{SURROUNDINGS}; ls few", "expect": [home.name, "Own_Setting"]},
    }
    return run(repo, scenarios, "rtk")


@pytest.fixture(scope="module")
def others(repo, home, untouched):
    noisy = {"noise": "high", "keywords": "anything"}
    scenarios = {
        "echoed": {"run": "seq 3000 | sed s/^1500$/needle/", "expect": ["needle"], **noisy},
        "hidden": {"run": "echo broken; exit 1", "exit": 1, "expect": ["broken"], **noisy},
        "stated": {"run": "echo broken; exit 3", "exit": 3, "expect": ["broken"], **noisy},
        "surroundings": {"run": SURROUNDINGS, "expect": [home.name, "Own_Setting"], **noisy},
        "symbol": {"run": "grep -n -B1 area shapes.py", "symbol": "area", "expect": ["volume"]},
        "unknown": {"run": "grep row rows.txt", "symbol": "row", "expect": ["row"]},
        "read": {"read": "shapes.py", "expect": ["radius"]},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tare.savers.Saver.strategies", ("",))  # these cases are of each one's first
        return run(repo, scenarios, "context-mode", "graphify")


def pair(arms, name):
    return tuple(by_id(arm)[name] for arm in arms)


def test_the_real_programs_ran(rtk, others):
    for stack in (rtk[1], others[1]):
        assert all(x.status == "ok" and x.version for x in stack.savers.values()), stack.savers
        assert not [x.reason for x in stack.scenarios if x.status == "failed"]


def test_a_flood_costs_its_preview(rtk):
    (call,) = pair(rtk, "flood")[0].calls
    assert call.cut
    assert call.seen_tokens < 1300
    assert call.raw_tokens > 15_000_000


def test_a_changed_exit_status_is_flagged_and_both_calls_are_paid(rtk):
    plain, saved = pair(rtk, "find-missing")
    assert (saved.status, saved.exit_status, saved.misleading) == ("recovered", "changed", True)
    assert [call.exit_code for call in saved.calls] == [0, 1]
    assert saved.total == plain.total + saved.calls[0].seen_tokens + saved.calls[0].call_tokens


def test_bytes_that_are_not_utf8_are_counted_and_cost_rtk_a_retry(rtk):
    plain, saved = pair(rtk, "latin")
    assert plain.calls[0].seen_tokens == tokenizer().count("a\n\ufffd\nb")
    assert (steps(saved), saved.misleading) == (["saver", "plain"], False)


def test_a_command_sees_the_user_s_home_and_git_settings_through_every_saver(rtk, others):
    taken = [by_id(arms[1])["surroundings"] for arms in (rtk, others)]
    assert [(x.saver, x.status) for x in taken] == [("rtk", "ok"), ("context-mode", "ok")]


@pytest.mark.parametrize("name", ["echoed", "unknown"])
def test_a_fact_in_an_echo_of_the_call_is_not_found(others, name):
    _, saved = pair(others, name)
    assert (saved.miss, steps(saved)[-1]) == ("facts", "plain")


def test_a_hidden_exit_status_is_flagged_and_is_no_miss(others):
    hidden, stated = (pair(others, name)[1] for name in ("hidden", "stated"))
    assert (hidden.status, hidden.exit_status) == ("ok", "hidden")
    assert (stated.status, stated.exit_status) == ("ok", None)


def test_each_role_takes_its_own_scenarios(others):
    takers = {name: scenario.saver for name, scenario in by_id(others[1]).items()}
    assert (takers["hidden"], takers["symbol"], takers["read"]) == (
        "context-mode",
        "graphify",
        None,
    )


def test_a_look_up_is_booked_once_where_it_was_first_needed(others):
    lookups = [(x.name, x.scenario) for x in others[1].standing.items if x.kind == "look-up"]
    assert lookups.count(("mcp__plugin_context-mode_context-mode__ctx_execute", "echoed")) == 1
    assert len(lookups) == len(dict(lookups))


def test_nothing_is_changed_in_the_repository_or_in_home(rtk, others, home, repo, untouched):
    assert (snapshot(home), snapshot(repo)) == untouched


def test_results_hold_no_path_of_this_machine(rtk, others, home, repo):
    written = to_json([rtk, others])
    for path in (home, repo, os.environ["TARE_CACHE_DIR"], "/tare-", sys.prefix):
        assert str(path) not in written
