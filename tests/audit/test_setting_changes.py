"""`tare compare` of two audits: a setting that changed is seen, and other work is not one."""

from datetime import date, timedelta
from itertools import pairwise

import pytest
from pytest import approx

from tare.audit.comparison import compare_audits
from tare.audit.comparison_report import comparison_layout, render_audit_comparison
from tare.audit.run import audit
from tare.audit.setting_changes import setting_changes
from tare.reporting import to_screen
from tare.results import to_json
from tests.audit.actions.turns import turn
from tests.audit.rows import attachment, call, claude, needs_samples, prompt, result, write


def session(requests=60, *, window=10**9, by_hand=False, output=100, skills=(), **fields):
    """Its context grows by 5,000 tokens a request, from 20,000."""
    listing = "\n".join(f"- {name}: {'Does a thing. ' * 50}" for name in ("used", *skills))
    lines, context = [attachment("skill_listing", content=listing)], 0
    for number in range(requests):
        if context > window:
            lines.append(claude("system", subtype="compact_boundary"))
            if by_hand:
                lines.append(prompt("<command-name>/compact</command-name>", timestamp=None))
            context = 0
        grown = 5000 if context else 20_000
        calls = [
            call(f"c{number}", "Bash", command="ls"),
            call(f"s{number}", "Skill", skill="used"),
        ]
        lines.append(turn(number, context, grown, calls=calls, **fields))
        lines.append(result(f"c{number}", "word" * output, timestamp=None))
        context += grown
    return lines


@pytest.fixture
def compared(tmp_path):
    def compared(before, after):
        for name, lines in ("before", before), ("after", after):
            found = audit([write(tmp_path / f"{name}.jsonl", *lines)], replay=False)
            (tmp_path / f"{name}.json").write_text(to_json(found))
        return compare_audits(tmp_path / "before.json", tmp_path / "after.json")

    return compared


def changed(comparison):
    return {x.key: x for x in comparison.settings if x.verdict == "changed"}


@pytest.mark.parametrize(
    ("before", "after", "key", "words"),
    [
        (
            {},
            {"window": 105_000},
            "compact-at",
            ("contexts grew to 315,000", "at about 110,000 tokens"),
        ),
        (
            {"window": 105_000},
            {},
            "compact-at",
            ("at about 110,000 tokens", "contexts grew to 315,000"),
        ),
        ({}, {"hour": True}, "cache", ("5 minutes", "1 hour")),
        (
            {"output": 4900},
            {"output": 1000},
            "output-cap",
            ("up to 4,900 tokens", "up to 1,000 tokens"),
        ),
        ({"skills": ["idle", "spare"]}, {}, "unused", ("2 items", "0 of them")),
        ({}, {"model": "claude-opus-4-6"}, "model", ("claude-sonnet-4-6", "claude-opus-4-6")),
    ],
)
def test_a_setting_that_changed_is_named_and_no_other(compared, before, after, key, words):
    comparison = compared(session(**before), session(**after))
    assert {x.key: (x.before, x.after) for x in changed(comparison).values()} == {key: words}
    screen = to_screen(comparison_layout(comparison))
    assert screen.startswith("A change took effect") and len(screen.splitlines()) <= 24
    assert words[1] in render_audit_comparison(comparison)


@pytest.mark.parametrize(
    "after",
    [
        {"requests": 10},
        {"window": 105_000, "by_hand": True},
        {"window": 200_000},
        {"requests": 3, "output": 5},
    ],
    ids=["less work", "compacted by hand", "one compaction", "a few short results"],
)
def test_other_work_is_no_change_and_no_saving(compared, after):
    comparison = compared(session(), session(**after))
    screen = to_screen(comparison_layout(comparison))
    assert not changed(comparison) and screen.startswith("No setting is seen to have changed.")
    assert "saved" not in screen and "shows no saving" in screen


def test_dropped_skills_are_priced_on_the_later_periods_requests(compared, tmp_path):
    comparison = compared(session(30, skills=["idle"]), session(60))
    with_it = audit([write(tmp_path / "c.jsonl", *session(60, skills=["idle"]))], replay=False)
    [idle] = [x for x in with_it.fixed_prompt if x.name == "idle"]
    assert changed(comparison)["unused"].extra_usd.likely == approx(idle.cost_usd, rel=0.01)


@pytest.mark.parametrize(
    ("before", "after", "key", "least"),
    [
        ({}, {"window": 105_000}, "compact-at", 0.5),
        ({"window": 105_000}, {}, "compact-at", 0.5),
        ({}, {"hour": True}, "cache", 0.99),
        ({}, {"model": "claude-opus-4-6"}, "model", 0.99),
    ],
)
def test_the_later_work_is_priced_under_the_earlier_setting(compared, before, after, key, least):
    """The work is the same in both, but these compactions lack the costs that tare allows for."""
    comparison = compared(session(**before), session(**after))
    real = comparison.before.cost_usd - comparison.after.cost_usd
    assert least < changed(comparison)[key].extra_usd.likely / real < 1.01


def test_a_model_that_was_not_priced_comes_with_the_command(compared):
    comparison = compared(session(model="claude-opus-4-6"), session())
    assert "--what-if model=claude-opus-4-6" in render_audit_comparison(comparison)


def test_every_change_at_once_fits_the_terminal(compared):
    after = session(window=105_000, hour=True, model="claude-opus-4-6")
    comparison = compared(session(skills=["idle"], output=4900), after)
    lines = to_screen(comparison_layout(comparison)).splitlines()
    assert len(changed(comparison)) == 5 and len(lines) <= 24 and max(map(len, lines)) <= 100


@needs_samples
def test_a_public_teams_weeks_show_only_the_changes_that_it_made(team):
    mondays = [date(2026, 1, 19) + timedelta(weeks=n) for n in range(3)]
    weeks = [
        audit(team, since=x, until=x + timedelta(days=6), savers=["graphify"], replay=False)
        for x in mondays
    ]
    for earlier, later in pairwise(weeks):
        assert "changed" not in {x.verdict for x in setting_changes(earlier, later)}
    # Its Claude Code took the one-hour cache in the week between these two.
    across = [x.key for x in setting_changes(weeks[0], weeks[2]) if x.verdict == "changed"]
    assert across == ["cache"]
