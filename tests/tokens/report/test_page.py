import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.reporting import show, to_screen
from tare.results import read_result, to_json
from tare.tokens.report import layout, render_markdown, summarise
from tare.tokens.result import Repeat, SaverResult, ServerCost, TokensResult
from tests.golden import check_golden
from tests.tokens.report.made_up import ABLATIONS, BASELINE, STACK, arm, call, scenario

GOLDEN = Path(__file__).with_name("golden")
COSTS = (
    ServerCost(server="git", host="raw", tools=12, tokens=1400),
    ServerCost(server="git", host="raw", router="router", reason="it is not installed"),
)


def twice(result, drift):
    totals = {x.id: x.total for x in result.scenarios if x.status != "failed"}
    drifted = replace(result.totals, input_tokens=result.totals.input_tokens + drift)
    again = Repeat(drifted, totals | {"git-log": totals["git-log"] + drift})
    return replace(result, repeats=(Repeat(result.totals, totals), again))


REPORTS = {
    "stack": [BASELINE, STACK],
    "ablation": [twice(BASELINE, 0), replace(twice(STACK, 4), server_costs=COSTS), *ABLATIONS],
    "baseline-alone": [twice(BASELINE, 2)],
}


@pytest.mark.parametrize("name", REPORTS)
def test_the_page_and_the_terminal_summary_match_the_golden_ones(name, capsys):
    check_golden(GOLDEN / f"{name}.md", render_markdown(REPORTS[name]))
    show(layout(summarise(REPORTS[name])))
    check_golden(GOLDEN / f"{name}.txt", re.sub(" +\n", "\n", capsys.readouterr().out))


def test_the_report_is_rebuilt_from_saved_files(tmp_path):
    baseline, stack, *others = REPORTS["ablation"]
    unsorted = {
        x: replace(stack.savers[x], strategies={"z": 1, "a": 2}) for x in ("sandbox", "rtk")
    }
    results = [baseline, replace(stack, savers=unsorted), *others]
    paths = [tmp_path / f"{index}.json" for index in range(len(results))]
    for path, result in zip(paths, results, strict=True):
        path.write_text(to_json(result))
    rebuilt = render_markdown([read_result(path, TokensResult) for path in paths])
    assert rebuilt == render_markdown(results)


def test_the_json_summary_holds_the_answer():
    summary = json.loads(to_json(summarise(REPORTS["ablation"])))
    assert summary["total"] == {
        "baseline": 3890,
        "stack": 3240,
        "saved": 650,
        "saved_percent": 16.71,
    }
    assert (summary["token_source"], summary["contribution"]["best"]) == ("estimated", ["rtk"])


def test_a_larger_stack_does_not_hide_the_baselines_bar():
    page = render_markdown([arm(scenario("a", 90)), arm(scenario("a", 110), savers=["x"])])
    chart = page.split("```")[1]
    assert re.findall(r"bar \[(.*)]", chart) == ["100.0, 120.0, 10.00, 10.00"]


@pytest.mark.parametrize("source", ["estimated", "provider"])
def test_each_row_of_figures_names_its_source_and_the_bill_is_always_an_estimate(source):
    page = render_markdown([replace(x, token_source=source) for x in (BASELINE, STACK)])
    rows = re.findall(r"^\| (.*?) \|.*\| (\w+) \|$", page.split("\n## ")[1], re.MULTILINE)
    others = [(name, found) for name, found in rows if found not in (source, "Source")]
    bill = [("With caching", "estimated"), ("Without caching", "estimated")]
    assert others == [("rtk", "rtk"), *(bill if source == "provider" else [])]
    assert ("provider" in page) == (source == "provider")


def test_an_extrapolated_count_is_marked():
    baseline = arm(scenario("a", call(500, raw=10**8, raw_extrapolated=True)))
    page = render_markdown([baseline, arm(scenario("a", 5), savers=[])])
    assert re.search(r"As advertised .*100,000,000.* estimated, extrapolated \|", page)


def test_a_crash_and_a_long_list_of_lost_facts_are_reported():
    facts = tuple((f"fact{n}",) for n in range(8))
    stack = arm(
        scenario("a", call(0, "saver"), 9, saver="x", miss="crash", lost_facts=facts),
        scenario("b", call(0, "saver"), 9, saver="x", miss="facts", lost_facts=facts),
        savers=["x"],
    )
    page = render_markdown([arm(scenario("a", 9), scenario("b", 9)), stack])
    assert "| x | a | a fault: crashed | the plain call |" in page
    assert "`fact4` and 3 more |" in page


def test_other_peoples_text_stays_text(capsys):
    text = "a|b `c` <script> [red] \x1b[31m*d*\n# e"
    failed = scenario("b", status="failed", reason=text)
    taken = scenario("a", call(1, "saver"), 9, saver=text, miss="crash", reason=text, action=text)
    savers = {
        text: SaverResult(status="ok", version=text, origin=text),
        "gone": SaverResult(status="failed", reason=text),
    }
    results = [
        arm(scenario("a", 9, action=text), failed),
        arm(taken, failed, savers=savers, call_outs={text: {text: 1}}),
    ]
    page = render_markdown(results)
    prose = re.sub(r"```mermaid.*?```|`` .*? ``", "", page, flags=re.DOTALL)
    assert not re.search(r"<script>|(?<!\\)\[red|\x1b|^# e", prose, re.MULTILINE)
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1
    show(layout(summarise(results)))
    printed = capsys.readouterr().out
    assert "a|b `c` <script> [red] *d*" in printed and "\x1b" not in printed


def test_the_terminal_gets_one_screen_however_much_went_wrong():
    failed = [scenario(f"s{n}", status="failed", reason="why " * 200) for n in range(40)]
    results = [replace(x, scenarios=(*x.scenarios, *failed)) for x in REPORTS["ablation"]]
    results[1] = replace(results[1], server_costs=())
    lines = to_screen(layout(summarise(results))).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 100
    assert "s39 failed" in render_markdown(results)


def test_other_strategies_and_a_caveat_are_reported():
    ways = {"one": 1200, "other": 3400}
    saver = SaverResult(status="ok", strategy="one", strategies=ways, caveat="It ran offline.")
    page = render_markdown([arm(scenario("a", 9)), arm(scenario("a", 9), savers={"x": saver})])
    assert "| x | one | yes | 1,200 |" in page and "| x | other | no | 3,400 |" in page
    assert "x: It ran offline." in page
