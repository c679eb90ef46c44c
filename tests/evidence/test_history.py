"""Loading an audit's verdicts, and those that ship for the public teams."""

import re
from pathlib import Path

import pytest

from tare.errors import InputError
from tare.evidence import band_of
from tare.evidence.history import load_audit, public_teams
from tare.savers import bundled, standing
from tests.checks import ROOT
from tests.golden import check_golden

RELEASED = Path(__file__).parents[1] / "released"


def test_an_audit_of_release_0_2_0_is_a_history():
    history = load_audit(RELEASED / "0.2.0/audit.json").history()
    verdict = history.savers["rel"].verdict
    assert (verdict.low, verdict.likely, verdict.high) == (-0.57, None, 1.5)
    assert (history.stack, history.within_reach("rewriter")) == (None, {"git log": 1.533})


@pytest.mark.parametrize("name", ["audit.json", "frameworks.json"])
def test_a_result_without_a_mix_says_how_to_make_one(name):
    with pytest.raises(InputError, match="make one with `tare audit"):
        load_audit(RELEASED / "0.1.0" / name)


@pytest.mark.parametrize(
    ("host", "count"), [("claude-code", 4), ("claude-code-cli", 4), ("codex", 2), ("raw", 6)]
)
def test_each_host_gets_the_teams_that_use_it(host, count):
    assert len(public_teams(host)) == count


def test_the_teams_verdicts_are_of_the_locked_savers():
    locked = {x.name: standing(x).version for x in bundled() if x.needs_environment}
    for team in public_teams("raw"):
        assert team.stack.verdict.savers == ("context-mode", "graphify", "rtk")
        for name, judged in team.savers.items():
            assert judged.version == locked.get(name, judged.version), "run scripts/reference.py"


def test_the_manual_shows_the_teams_verdicts():
    teams, names = public_teams("raw"), ["rtk", "context-mode", "graphify", "headroom"]
    names = [name for name in names if all(name in team.savers for team in teams)]
    lines = [f"| Team | {' | '.join(names)} | The default stack |", "|---" * (len(names) + 2) + "|"]
    for team in teams:
        verdicts = [x.verdict for x in (*map(team.savers.get, names), team.stack)]
        cells = [f"{x.likely:.1f} ({x.low:.1f} to {x.high:.1f})" for x in verdicts]
        lines.append(f"| {team.credit} | {' | '.join(cells)} |")
    page = ROOT / "docs/verdicts.md"
    table = "\n".join(["<!-- teams -->", *lines, "<!-- end -->"])
    text = page.read_text(encoding="utf-8")
    check_golden(page, re.sub("<!-- teams -->.*<!-- end -->", table, text, flags=re.DOTALL))


def test_a_size_falls_in_the_band_that_starts_at_or_below_it():
    assert [band_of(x) for x in (0, 99.9, 100, 10**6)] == [0, 0, 100, 10_000]
