"""`golden/audit.json` is a real result, which later releases must still open."""

from pathlib import Path

from msgspec.structs import replace

from tare.audit.report import layout, render
from tare.audit.result import AuditResult
from tare.audit.run import audit
from tare.reporting import to_screen
from tare.results import read_result
from tests.audit.rows import one_call, reply, write
from tests.golden import check_golden

GOLDEN = Path(__file__).with_name("golden")
RESULT = read_result(GOLDEN / "audit.json", AuditResult)


def test_golden_report():
    check_golden(GOLDEN / "audit.md", render(RESULT))


def test_the_terminal_opens_with_the_answer_and_fits_one_screen():
    lines = to_screen(layout(RESULT)).splitlines()
    assert f"**{lines[0]}**" in render(RESULT)
    assert len(lines) <= 22 and max(map(len, lines)) <= 100


def test_totals_alone_have_no_estimates():
    report = render(replace(RESULT, attribution=None, outlook=None))
    assert "**You used " in report
    assert "estimated" not in report


def test_without_any_price_the_shares_are_of_tokens(tmp_path):
    path = write(tmp_path / "a.jsonl", *one_call("ls", "x" * 4000, model="home-made"))
    report = render(audit([path], replay=False))
    assert "You used 5,180 tokens in 1 transcript, but 100% of them have no price" in report
    assert "| 38.6% |" in report
    assert "$0" not in report


def test_a_partly_known_cost_says_so(tmp_path):
    path = write(tmp_path / "a.jsonl", reply("m", 2_000_000, 0), reply("n", model="home-made"))
    report = render(audit([path], totals_only=True))
    assert "$2.00 + unknown" in report
    assert "with no price: home-made" in report


def test_names_stay_text():
    line = replace(RESULT.attribution.tools[0], name="a|`b`<script>\x1b[31m")
    report = render(replace(RESULT, attribution=replace(RESULT.attribution, tools=(line,))))
    assert r"| a\|\`b\`&lt;script&gt; |" in report
