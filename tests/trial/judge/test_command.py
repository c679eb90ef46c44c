import json
from pathlib import Path

import jsonschema
import pytest

from tare import api, formats
from tare.reporting import to_screen
from tare.trial.judge import Run, judge
from tare.trial.judge.report import layout, render
from tests.checks import assert_mermaid_parses, code_blocks
from tests.golden import check_shown
from tests.trial.judge.jobs import step, write_run

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/trial/runs.csv"


def test_the_manual_shows_what_the_example_prints(tare):
    run = tare("trial", "--judge", EXAMPLE)
    assert run.stdout.startswith("effort=low is cheaper")
    for page in "README.md", "docs/trial-verdicts.md":
        check_shown("tare trial --judge examples/trial/runs.csv", run.stdout, ROOT / page)


def test_a_job_gives_a_result_that_fits_its_schema_and_reports_again(tare, tmp_path):
    for task in range(6):
        write_run(tmp_path / "job", f"a{task}", str(task), [step()] * (10 + task))
        agent = {"env": {"TARE_ARM": "rtk"}}
        write_run(tmp_path / "job", f"b{task}", str(task), [step()] * (14 + task), agent=agent)
    run = tare("trial", "--judge", "job", "--json", "--out", "t.json")
    printed = json.loads(run.stdout)
    jsonschema.validate(printed, formats.schema("trial"))
    arm = printed["arms"].pop("rtk")
    assert (run.returncode, printed["kind"], printed["spent_usd"]) == (0, "trial", 0)
    assert (arm["verdict"], arm["tasks"], arm["solved"], printed["arms"]) == ("dearer", 6, 6, {})
    assert 25 < arm["low"] < arm["change_per_cent"] < arm["high"] < 40
    assert tare("report", "t.json").stdout == (tmp_path / "t.md").read_text()
    assert api.judge_trial(tmp_path / "job").arms == api.load(tmp_path / "t.json").arms


def test_an_unknown_baseline_is_refused_with_the_arms(tare):
    run = tare("trial", "--judge", EXAMPLE, "--baseline", "control")
    assert run.returncode == 2
    assert "choose from: baseline, effort=low" in run.stderr


@pytest.mark.slow
def test_many_arms_with_awkward_names_fit_the_screen_and_every_pair_is_drawn():
    arms = ["baseline", *(f'{n} "x"|<b>\x1b[2J{"long" * 20}' for n in range(12))]
    runs = [
        Run(arm, f"task`{task}", 100 + task + number, task > 2, change_acted=True)
        for number, arm in enumerate(arms)
        for task in range(45)
    ]
    lines = to_screen(layout(judge(runs, planned_pairs=45))).splitlines()
    assert len(lines) <= 22  # two more say where the files are
    assert max(map(len, lines)) <= 100
    report = render(judge(runs[:90]))
    assert report.count(" base: ") == report.count(" changed: ") == 42
    assert report.count(" base ✗: ") == 3
    assert_mermaid_parses(report)


def test_the_chart_colours_the_arms_and_leads_with_neither_ones_outliers():
    costs = {"a": (3, 1), "b": (1, 5), "c": (2, 1)}
    runs = [
        Run(arm, task, cost, True)
        for task, pair in costs.items()
        for arm, cost in zip(("baseline", "rtk"), pair, strict=True)
    ]
    [chart] = code_blocks(render(judge(runs)), "mermaid")
    blue, orange, _ = (json.loads(x.split("bar")[1]) for x in chart.splitlines() if "  bar " in x)
    assert (blue, orange) == ([1, 5, 3, 1, 2, 1], [0, 5, 0, 1, 0, 1])


def test_a_trial_with_no_pair_still_has_a_report():
    for runs in ([], [Run("rtk", "a", None, False)]):
        assert "unclear" in render(judge(runs, planned_pairs=8, ending="cap"))


def test_an_unclear_arm_with_a_clear_cost_gives_the_interval_that_decided():
    runs = [
        Run(arm, str(task), cost + task / 100, task > 0)
        for arm, cost in (("baseline", 1), ("low", 0.6))
        for task in range(4)
    ]
    result = judge(runs)
    arm, said = result.arms["low"], " ".join(to_screen(layout(result)).split())
    assert arm.high < 0 < arm.forfeit.high
    assert f"could be {arm.forfeit.low:+.1f}% to {arm.forfeit.high:+.1f}%" in said
