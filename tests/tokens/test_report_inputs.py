import pytest

from tare import api
from tare.tokens import report_inputs
from tare.tokens.report import summarise
from tests.judging import planted
from tests.release import RELEASE
from tests.tokens.repositories import repository
from tests.tokens.runs import saver_file, scenario_file


@pytest.fixture
def weigh(tmp_path):
    scenario = {"run": "seq 1000", "expect": ["1000"]}
    options = {
        "repo": repository(tmp_path / "repo", {"a": ""}),
        "scenarios": scenario_file(tmp_path, {"count": scenario}),
        "savers": [saver_file(tmp_path, "last", "filter", "tail", "-n", "1")],
    }
    return lambda **more: api.tokens(**options | more)


def test_a_stored_result_gives_the_same_report_when_tares_own_data_change(
    weigh, tmp_path, monkeypatch
):
    weigh(out=tmp_path / "out")
    monkeypatch.setattr(report_inputs, "DEFAULT_MODEL", "gpt-5")
    monkeypatch.setattr("tare.prices.table.look_up", lambda *_: [])
    monkeypatch.setattr("tare.tokens.findings.summary.public_teams", None)
    stored = [api.load(tmp_path / "out" / name) for name in ("baseline.json", "stack.json")]
    assert api.report(*stored) == (tmp_path / "out/token-savings.md").read_text()
    assert summarise(stored).bill.model == stored[1].model == "claude-sonnet-5-5"


def test_a_released_result_is_priced_at_its_releases_model_and_gets_verdicts(monkeypatch):
    monkeypatch.setattr(report_inputs, "DEFAULT_MODEL", "gpt-5")
    summary = summarise([api.load(RELEASE / name) for name in ("baseline.json", "stack.json")])
    assert summary.bill.model == "claude-sonnet-5-5"
    assert summary.stack_verdict.low < summary.stack_verdict.high
    assert summary.real_work.credit


def test_a_model_of_the_users_is_priced_by_their_file(weigh, tmp_path):
    file = tmp_path / "prices.toml"
    file.write_text('["mine"]\ninput = 2\noutput = 0\ncache_read = 0\ncache_write = 0\n')
    results = weigh(model="mine", prices=file)
    file.unlink()
    paid = summarise(results).bill.uncached.baseline
    assert paid.usd == pytest.approx(2 * paid.input_tokens / 1e6) != 0
    assert "mine (your prices file)" in api.report(*results)


def test_a_history_gives_its_audits_own_verdicts(weigh, tmp_path):
    transcripts = planted.history(tmp_path / "history", conversations=1, steps=3, padding=40)
    savers = [planted.saver(tmp_path, "filter", "unpad"), "graphify"]
    audited = api.audit(transcripts, savers=savers)
    (tmp_path / "audit.json").write_text(api.to_json(audited))
    own = summarise(weigh(history=tmp_path / "audit.json", savers=savers))
    assert (own.verdicts, own.stack_verdict) == (audited.verdicts, audited.stack_verdict)
    assert "On your own history it saves about" in own.headline
    assert sum(x.saved for x in own.real_work.families) - own.real_work.standing == pytest.approx(
        own.real_work.saved, abs=0.02
    )


def test_an_audit_of_release_0_2_0_gives_its_verdict_or_a_bound(weigh, tmp_path):
    savers = [saver_file(tmp_path, name, "filter", "cat") for name in ("rel", "other")]
    found = summarise(weigh(history=RELEASE.parent / "0.2.0/audit.json", savers=savers))
    assert (found.verdicts["rel"].low, found.verdicts["rel"].high) == (-0.57, 1.5)
    assert found.verdicts["other"].is_bound and 1 < found.verdicts["other"].high < 1.53


@pytest.mark.parametrize("name", ["ok", "rtk"])
def test_a_filter_that_hides_a_failure_gets_no_saving_on_real_work(tmp_path, monkeypatch, name):
    """Not even under the name of a saver for which the teams have verdicts."""
    monkeypatch.chdir(tmp_path)
    results = api.tokens(
        repo=repository(tmp_path / "repo", {"a": ""}),
        run=["seq -f 'FAILED test_%g' 900; exit 1"],
        savers=[saver_file(tmp_path, name, "filter", "sh", "-c", "cat >/dev/null; echo ok")],
    )
    found = summarise(results)
    assert found.total.saved_percent > 90
    assert found.stack_verdict.likely is None and found.real_work.saved <= 0
    assert found.headline.endswith(
        "It was never replayed on four teams' real work, so what it does to a real bill is unknown."
    )
    assert f"tare audit --with ./{name}.toml" in api.report(*results)
