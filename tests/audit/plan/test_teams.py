"""The simulator and the plan on six teams' real histories."""

import re

import pytest

from benchmarks import simulator_accuracy as accuracy
from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.conversation.simulator import simulate
from tare.reporting import to_screen
from tests.audit.rows import needs_samples
from tests.checks import ROOT, assert_mermaid_parses
from tests.golden import README, check_shown
from tests.teams import PAID, unpacked

pytestmark = [pytest.mark.field, needs_samples]


@pytest.fixture
def folder(tmp_path_factory):
    return lambda team: unpacked(team, tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("team", PAID)
def test_the_simulator_gives_back_the_bill_and_predicts_the_compactions(team, folder):
    history = accuracy.read_history(folder(team))
    for timeline in history.timelines:
        assert list(simulate(timeline.steps)) == [x.request.usage for x in timeline.steps]
    assert accuracy.anchored_bill(history) == pytest.approx(PAID[team], abs=0.005)
    if team in ("team", "chkit", "mise"):
        found = accuracy.compactions(history)
        assert found.real >= 8
        assert found.predicted == pytest.approx(found.real, rel=0.1)
        assert abs(found.bill_error) <= 15
    names = {"team": "entireio/cli", "packmind": "context-evaluator", "ohmyposh": "oh-my-posh"}
    assert accuracy.row(names.get(team, team), history) in accuracy_page()


def accuracy_page():
    return (ROOT / "docs/simulator.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("team", PAID)
def test_no_advice_loses_money_or_is_extreme(team, folder):
    result = audit([folder(team)], replay=False)
    advised = [x for x in result.what_ifs if x.advised]
    assert bool(advised) == bool(result.plan)
    assert all(x.low > 0 and x.key != "model" for x in advised)
    assert all(x.value >= 110_000 for x in advised if x.key == "compact-at")
    if advised:
        assert max(x.low for x in advised) <= result.plan.low
        assert result.plan.likely <= sum(x.likely for x in advised) + 0.5
    saves = f" {result.plan.likely:.0f}% " if result.plan else " "
    row = rf"\| \${PAID[team]:.0f} \|[^|]+\|{saves}\|"
    assert re.search(row, README.read_text(encoding="utf-8"))
    assert len(to_screen(layout(result)).splitlines()) <= 22
    if team == "ohmyposh":
        assert_mermaid_parses(render(result))


def test_the_readme_shows_a_teams_plan(folder, tare):
    check_shown("tare audit", tare("audit", folder("ohmyposh")).stdout)
