"""Public teams' real transcripts: the verdicts that ship, and savers of known worth."""

import json
from functools import partial

import pytest

from tare import api
from tare.audit import run
from tare.evidence import reference_mix
from tare.evidence.history import load_audit, public_teams
from tare.judging import replaying
from tare.tokens.report import summarise
from tests import teams
from tests.audit.rows import needs_samples
from tests.judging.planted import declared, pad, saver
from tests.tokens.repositories import repository

pytestmark = [pytest.mark.slow, needs_samples]
audit = partial(run.audit, plan=False)
STACK = ["rtk", "context-mode", "graphify"]
STALE = "run scripts/reference.py"
WORTHLESS = {
    "drop": ["sed", "d"],
    "ok": ["sed", "-n", "$s/.*/ok/p"],
    "head": ["sed", "-n", "1,3p"],
    "tail": ["tail", "-n", "3"],
    "half": ["awk", "NR % 2"],
    "narrow": ["cut", "-c", "1-20"],
    "names": ["grep", "-aoE", "[A-Za-z]+[_0-9A-Z][A-Za-z0-9_]*"],
    "vowels": ["tr", "-d", "aeiou"],
}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return lambda name: [teams.unpacked(name, tmp_path_factory.getbasetemp())]


@pytest.fixture
def team(unpacked):
    return unpacked("team")


def shipped(project):
    return next(x for x in public_teams("raw") if project in x.credit)


@pytest.mark.parametrize(("name", "project"), [("team", "entireio"), ("cyspbot", "cyspbot")])
def test_the_shipped_shares_and_standing_costs_are_current(unpacked, name, project):
    result, history = audit(unpacked(name), savers=STACK, replay=False), shipped(project)
    reach = sum(history.within_reach("sandbox").values())
    assert reach == pytest.approx(result.findings["context-mode"].reach, rel=0.03), STALE
    for saver_name, found in result.findings.items():
        assert history.savers[saver_name].standing == pytest.approx(found.standing, rel=0.03), STALE
    if name == "team":
        assert reference_mix().prose == pytest.approx(result.mix.prose, rel=0.03), STALE


@pytest.mark.field
def test_a_new_audit_gives_the_shipped_verdicts_and_tare_tokens_repeats_it(unpacked, tmp_path):
    result = audit(unpacked("ohmyposh"), savers=STACK)
    (file := tmp_path / "audit.json").write_text(api.to_json(result))
    new, old = load_audit(file).history(), shipped("oh-my-posh")
    pairs = [(new.stack, old.stack), *((new.savers[x], old.savers[x]) for x in STACK)]
    for now, then in ((x.verdict, y.verdict) for x, y in pairs):
        # A small change in costs draws another sample.
        assert [then.low, then.likely] == pytest.approx([now.low, now.likely], abs=1), STALE
        assert then.high == pytest.approx(now.high, abs=2), STALE
    repo = repository(tmp_path / "repo", {"a": ""})
    found = summarise(api.tokens(repo=repo, run=["git status"], savers=STACK, history=file))
    assert (found.verdicts, found.stack_verdict) == (result.verdicts, result.stack_verdict)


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
    assert [found["unpad"].likely, found["unpad"].high] == pytest.approx([worth] * 2, rel=0.15)


@pytest.mark.field
@pytest.mark.parametrize("name", ["team", "cyspbot"])
def test_no_worthless_filter_gets_a_positive_low_or_likely(unpacked, tmp_path, monkeypatch, name):
    monkeypatch.setitem(replaying.SAMPLE_SIZES, "filter", 150)
    files = [
        declared(tmp_path, manner, f"[filter]\ncommand = {json.dumps(command)}")
        for manner, command in WORTHLESS.items()
    ]
    result = audit(unpacked(name), savers=files)
    for verdict in (*result.verdicts.values(), result.stack_verdict):
        assert verdict.replayed and verdict.low <= verdict.likely < 0, verdict


@pytest.mark.field
@pytest.mark.parametrize("manner", ["ok", "names", "dedent"])
def test_no_worthless_proxy_gets_a_positive_low_or_likely(team, tmp_path, manner):
    file = saver(tmp_path, "proxy", manner)
    file.write_text(f"{file.read_text()}\ntimeout = 600")  # long requests, on a busy machine
    verdict = audit(team, savers=[file]).stack_verdict
    assert verdict.replayed and verdict.low <= verdict.likely < 0, verdict


@pytest.mark.field
@pytest.mark.parametrize("name", ["rtk", "context-mode", "headroom"])
def test_a_real_saver_cuts_real_results_and_is_checked(team, name):
    result = audit(team, savers=[name])
    verdict, found = result.verdicts[name], result.findings[name]
    assert (verdict.fault, verdict.replayed, found.failures) == (None, True, 0)
    assert sum(x.taken_off for x in found.families) > 0
    assert sum(x.cut for x in found.miss_rates) > 0
