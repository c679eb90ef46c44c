import msgspec
import pytest

from tare import api
from tare.tokens import terms
from tare.tokens.report import summarise
from tests.release import RELEASE
from tests.tokens.report.made_up import history, part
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
    return lambda **more: api.tokens(**options, **more)


def test_a_stored_result_gives_the_same_report_when_tares_own_data_change(
    weigh, tmp_path, monkeypatch
):
    weigh(out=tmp_path / "out")
    monkeypatch.setattr(terms, "DEFAULT_MODEL", "gpt-5")
    monkeypatch.setattr("tare.prices.table.look_up", lambda *_: [])
    monkeypatch.setattr("tare.evidence.reference_mix", history)
    stored = [api.load(tmp_path / "out" / name) for name in ("baseline.json", "stack.json")]
    assert api.report(*stored) == (tmp_path / "out/token-savings.md").read_text()
    assert summarise(stored).bill.model == stored[1].model == "claude-sonnet-5-5"


def test_a_released_result_is_priced_at_its_releases_model_and_gets_verdicts(monkeypatch):
    monkeypatch.setattr(terms, "DEFAULT_MODEL", "gpt-5")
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


def test_a_history_takes_the_place_of_the_bundled_one(weigh, tmp_path):
    audit = {"kind": "audit", "schema_version": 1, "mix": history(part("seq", 1000, share=40))}
    (tmp_path / "audit.json").write_bytes(msgspec.json.encode(audit))
    own, bundled = summarise(weigh(history=tmp_path / "audit.json")), summarise(weigh())
    assert (own.verdicts["last"].verdict, own.contribution.verdicts[0].verdict) == ("saves", "keep")
    assert bundled.contribution.verdicts[0].verdict == "skip"
    assert "your own history" in own.headline and "one team's" in bundled.headline
