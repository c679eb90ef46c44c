"""The rule that turns a range into a verdict, its words, and how verdicts combine."""

from pathlib import Path

import pytest

from tare.evidence import fault_verdict, trials, trials_in_words, trials_of, verdict_of
from tare.evidence.combining import combine_histories, combine_stack
from tare.evidence.words import CONDITION, in_a_clause, in_words, range_in_words

PUBLISHED = Path(__file__).parents[3] / "shared/billed-trials.csv"


def of(name="mine", **amounts):
    return verdict_of([name], **{"standing": 1} | amounts)


def figures(verdict):
    return verdict.low, verdict.likely, verdict.high, verdict.verdict


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ({"saved": 7}, (6, 6, 6, "saves")),
        ({"saved": 6}, (5, 5, 5, "unclear")),
        ({"saved": 7, "unchecked": 2, "likely_misses": 0.5}, (4, 5.5, 6, "unclear")),
        ({"saved": 7, "error": 1.5}, (4.5, 6, 7.5, "unclear")),
        ({"saved": 1, "unreplayed": 4}, (0, 0, 4, "no-gain")),
        ({"saved": -5}, (-6, -6, -6, "costs")),
        ({"prose": 9}, (-1, None, 8, "unclear")),
        ({"saved": 0, "used_well": 30}, (-1, -1, 29, "unclear")),
        ({"saved": 20, "standing": None}, (None, None, 20, "unclear")),
    ],
)
def test_the_verdict_follows_from_the_whole_range(amounts, expected):
    assert figures(of(**amounts)) == expected


@pytest.mark.parametrize(
    ("amounts", "words"),
    [
        ({"saved": 13, "error": 2}, "saves about 12%"),
        ({"saved": 0, "used_well": 21}, "adds about 1% if unused; saves at most 20% if used well"),
        ({"saved": -2, "error": 1}, "adds about 3% to the bill"),
        ({"saved": 0.6}, "adds about 0.4% to the bill"),
        ({"saved": 1, "error": 4}, "no difference that matters"),
        ({"saved": 2, "unchecked": 9}, "no saving shown; may cost up to 8% more"),
        ({"saved": 20, "unchecked": 30}, "not settled: depends on whether the cuts were needed"),
        ({"unreplayed": 3}, "not replayed; saves at most 2%"),
        ({"unreplayed": 9, "used_well": 9}, "saves at most 8% if used well"),
    ],
)
def test_people_get_words_in_which_a_high_end_never_leads(amounts, words):
    assert in_words(of(**amounts)) == words


def test_a_range_gives_its_high_end_as_at_most():
    assert range_in_words(of(saved=3, error=1)) == "1% to at most 3%"
    assert range_in_words(of(unreplayed=33)) == "at most 32%"


def test_a_trial_with_a_higher_bill_overrules_a_saving_and_changes_no_figure():
    found = of("headroom", saved=10)
    assert figures(found) == (9, 9, 9, "unclear")
    assert "headroom 0.27.0 on Claude Code 2.1.206" in in_a_clause(found, "It")
    assert of("graphify", saved=10).verdict == "saves"
    assert of("headroom", saved=2).verdict == "no-gain"


def test_a_fault_has_no_range_and_keeps_its_trials():
    found = fault_verdict(["rtk"], "timed out")
    assert (range_in_words(found), found.verdict) == ("unknown", "unclear")
    assert trials_in_words(found.trials) == "4% less to 24% more"
    assert trials_in_words(trials_of("mine")) == "none known"


def test_a_stack_is_as_installed_and_says_so():
    graph = of("graph", saved=0, used_well=30, replayed=False)
    stack = combine_stack([("rewriter", of("filter", saved=9, error=1)), ("graph", graph)])
    assert figures(stack) == (6, 7, 8, "saves")
    assert in_a_clause(stack, "It") == f"It saves about 7% of the bill, {CONDITION}"
    assert CONDITION not in in_a_clause(of(saved=9), "It")


def test_savings_that_may_be_of_the_same_tokens_add_up_only_at_the_high_end():
    stack = combine_stack([("rewriter", of("a", saved=5)), ("proxy", of("b", saved=4))])
    assert figures(stack) == (4, 4, 7, "unclear")


def test_a_stack_with_a_saver_that_could_be_replayed_and_was_not_has_only_a_bound():
    replayed, bound = ("rewriter", of("a", saved=9)), of("b", unreplayed=4)
    assert combine_stack([replayed, ("proxy", bound)]).is_bound
    assert figures(combine_stack([replayed, ("router", bound)])) == (7, 7, 11, "saves")


def test_several_histories_give_the_lowest_the_median_and_the_highest():
    teams = [of(saved=x, error=1) for x in (-3, 8, 9, 30)]
    assert figures(combine_histories(teams, ())) == (-5, 7.5, 30, "unclear")


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the public figures are absent")
def test_the_shipped_trials_are_the_published_ones():
    assert Path(trials.__file__).with_suffix(".csv").read_text() == PUBLISHED.read_text()
