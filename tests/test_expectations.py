"""What the dry run of a trial hears from the audit."""

import pytest

from tare.expectations import expected_change
from tare.terminal import quiet
from tare.trial.runner.plan import make_trial_plan
from tests.audit.rows import prompt, reply, write


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def expected(**change):
    return expected_change(make_trial_plan(sample=True, **change), quiet)


def test_a_what_if_is_priced_on_the_users_history(home):
    change = {"what_ifs": ["model=claude-haiku-4-5"]}
    assert expected(**change) is None
    folder = home / ".claude/projects/shop"
    folder.mkdir(parents=True)
    write(folder / "a.jsonl", prompt("Hello"), reply("a", 1000, 100, model="claude-sonnet-4-5"))
    # Haiku's prices are a third of that model's.
    assert expected(**change) == (pytest.approx(66.7, abs=0.1), "your history")


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_bundled_saver_is_expected_to_do_as_on_public_teams(agent):
    assert expected(savers=["graphify"], agent=agent).saving_per_cent < 0  # it goes uncalled


def test_no_audit_prices_an_effort():
    assert expected(what_ifs=["effort=low"]) is None
