"""The rule that turns a range into a verdict, and its words."""

from pathlib import Path

import pytest
from scipy.stats import binomtest

from tare.evidence import faulty, highest_miss_rate, trials, trials_in_words, trials_of, worth

PUBLISHED = Path(__file__).parents[3] / "shared/billed-trials.csv"


@pytest.mark.parametrize(
    ("amounts", "low", "high", "verdict"),
    [
        ({"saved": 7}, 6, 6, "saves"),
        ({"saved": 6}, 5, 5, "unclear"),
        ({"saved": 7, "unchecked": 2}, 4, 6, "unclear"),
        ({"saved": 7, "error": 1.5}, 4.5, 7.5, "unclear"),
        ({"saved": 1, "unreplayed": 4}, 0, 4, "no-gain"),
        ({"saved": 1, "unchecked": 20}, -20, 0, "no-gain"),
        ({"saved": -5}, -6, -6, "costs"),
        ({"saved": 7, "schemas": 3}, 3, 6, "unclear"),
        ({"prose": 9}, -1, 8, "unclear"),
        ({"saved": 30, "optional": True}, -1, 29, "unclear"),
        ({"saved": -30, "optional": True}, -31, -1, "no-gain"),
    ],
)
def test_the_verdict_follows_from_the_whole_range(amounts, low, high, verdict):
    found = worth(["mine"], standing=1, **amounts)
    assert (found.low, found.high, found.verdict) == (low, high, verdict)


def test_a_trial_with_a_higher_bill_overrules_a_saving_and_changes_no_figure():
    found = worth(["headroom"], standing=0, saved=9)
    assert (found.low, found.high, found.verdict) == (9, 9, "unclear")
    assert "headroom 0.27.0 on Claude Code 2.1.206" in found.verdict_in_words
    assert worth(["graphify"], standing=0, saved=9).verdict == "saves"
    assert worth(["headroom"], standing=0, saved=1).verdict == "no-gain"


def test_a_bound_says_at_most_and_names_what_it_depends_on():
    found = worth(["mine"], standing=0.4, unreplayed=32.4, optional=True)
    assert (found.low, found.range_in_words) == (-0.4, "at most 32%")
    assert found.verdict_in_words.startswith("depends on what it does to results")


def test_an_unknown_standing_cost_leaves_the_low_end_unknown():
    found = worth(["mine"], standing=None, saved=20)
    assert (found.low, found.high, found.verdict) == (None, 20, "unclear")


def test_a_fault_has_no_range_and_keeps_its_trials():
    found = faulty(["rtk"], "timed out")
    assert (found.range_in_words, found.verdict) == ("unknown", "unclear")
    assert trials_in_words(found.trials) == "4% less to 24% more"
    assert trials_in_words(trials_of("mine")) == "none known"


@pytest.mark.parametrize(("missed", "checked"), [(0, 1), (0, 100), (7, 20), (5, 5)])
def test_the_highest_miss_rate_is_wilsons(missed, checked):
    interval = binomtest(missed, checked).proportion_ci(method="wilson")
    assert highest_miss_rate(missed, checked) == pytest.approx(interval.high, rel=1e-3)
    assert highest_miss_rate(0, 0) == pytest.approx(1)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the public figures are absent")
def test_the_shipped_trials_are_the_published_ones():
    assert Path(trials.__file__).with_suffix(".csv").read_text() == PUBLISHED.read_text()
