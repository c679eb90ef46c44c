"""One team's real transcripts: the bundled reference, and savers on real work."""

import pytest
from msgspec.structs import replace

from tare.audit.run import audit
from tare.evidence.mix import REFERENCE
from tare.results import to_json
from tests.audit.rows import needs_samples
from tests.golden import check_golden
from tests.judging.planted import WORTHLESS, declared, pad, saver

pytestmark = needs_samples
CREDIT = "one Go team's 64 Claude Code transcripts, early 2026 (entireio/cli at 394f81f)"


def test_the_bundled_reference_is_current(team):
    mix = audit(team, savers=["graphify"], replay=False).mix
    check_golden(REFERENCE, to_json(replace(mix, credit=CREDIT)))


@pytest.mark.field
def test_savers_of_known_worth_are_recovered(team, tmp_path):
    padded, unpadded = (pad(team[0], tmp_path / str(lines), lines) for lines in (50, 0))
    dear, cheap = (audit(x, totals_only=True).totals.cost_usd for x in (padded, unpadded))
    files = [
        declared(tmp_path, "cat", '[filter]\ncommand = ["cat"]'),
        declared(tmp_path, "unpad", '[filter]\ncommand = ["sed", "/^PADDING /d"]'),
        saver(tmp_path, "proxy", "clock"),
    ]
    found = audit(padded, savers=files).verdicts
    assert (found["cat"].low, found["cat"].high) == (0, 0)
    assert (found["unpad"].verdict, found["clock-proxy"].verdict) == ("saves", "costs")
    worth = 100 * (1 - cheap / dear)
    assert [found["unpad"].low, found["unpad"].high] == pytest.approx([worth] * 2, rel=0.15)


@pytest.mark.field
@pytest.mark.parametrize("manner", WORTHLESS)
def test_a_worthless_saver_never_saves(team, tmp_path, manner):
    files = [saver(tmp_path, kind, manner) for kind in ("filter", "proxy")]
    for worth in audit(team, savers=files).verdicts.values():
        assert worth.replayed and worth.low < 0


@pytest.mark.field
@pytest.mark.parametrize("name", ["rtk", "context-mode", "headroom"])
def test_a_real_saver_cuts_real_results_and_is_checked(team, name):
    result = audit(team, savers=[name])
    worth, found = result.verdicts[name], result.findings[name]
    assert (worth.fault, worth.replayed, found.failures) == (None, True, 0)
    assert sum(x.taken_off for x in found.families) > 0
    assert sum(x.checked for x in found.families) > 0
