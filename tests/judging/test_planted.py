"""Savers of known worth are recovered, and worthless or broken ones never win."""

import re

import psutil
import pytest

from tare.audit.report import render
from tare.audit.run import audit
from tare.judging import replaying
from tare.results import to_json
from tare.savers import site
from tests.audit.rows import one_call, write
from tests.judging import planted
from tests.judging.planted import WORTHLESS, declared, history, saver

pytestmark = pytest.mark.slow

KINDS = ("filter", "proxy")


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    return history(tmp_path_factory.mktemp("padded"), padding=40)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return history(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def padding_worth(padded, plain):
    """From the two bills alone."""
    dear, cheap = (audit(x, totals_only=True).totals.cost_usd for x in (padded, plain))
    return 100 * (1 - cheap / dear)


def judged(paths, file):
    result = audit(paths, savers=[file])
    return result.verdicts[file.stem], result.findings[file.stem]


@pytest.mark.parametrize("kind", KINDS)
def test_changing_nothing_is_worth_nothing(padded, tmp_path, kind):
    worth, found = judged(padded, saver(tmp_path, kind, "same"))
    assert (worth.low, worth.high, worth.verdict, worth.misses) == (0, 0, "no-gain", 0)
    assert found.replayed == found.reach > 30


@pytest.mark.parametrize("kind", KINDS)
def test_removing_only_padding_is_worth_the_padding(padded, padding_worth, tmp_path, kind):
    worth, _ = judged(padded, saver(tmp_path, kind, "unpad"))
    assert (worth.verdict, worth.misses) == ("saves", 0)
    assert [worth.low, worth.high] == pytest.approx([padding_worth] * 2, rel=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_widens_the_range_around_the_true_worth(tmp_path, monkeypatch, kind):
    for number, padding in enumerate([0, 10, 20, 40, 60, 80] * 2):
        write(tmp_path / f"{number}.jsonl", *planted.conversation(number, 3, padding))
    file = saver(tmp_path, kind, "unpad")
    monkeypatch.setitem(replaying.SAMPLE_SIZES, "proxy", 12)
    whole, _ = judged([tmp_path], file)
    monkeypatch.setattr(
        replaying, "SAMPLE_SIZES", replaying.SAMPLE_SIZES | {"filter": 8, "proxy": 6}
    )
    monkeypatch.setattr(replaying, "_REQUESTS_FOR_ONE_PROXY", 10)
    sampled, _ = judged([tmp_path], file)
    assert sampled.low < whole.low == whole.high < sampled.high
    assert sampled.widest == "sampling"
    assert sampled == judged([tmp_path], file)[0]


def test_breaking_the_cache_costs_what_it_would_on_the_bill(plain, tmp_path):
    result = audit(plain, savers=[saver(tmp_path, "proxy", "clock")])
    worth, paid = result.verdicts["clock-proxy"], result.totals
    written_again = paid.cache_read_tokens * (1.25 - 0.1) / 1e6
    assert worth.verdict == "costs"
    assert worth.high == pytest.approx(-100 * written_again / paid.cost_usd, rel=0.03)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("manner", WORTHLESS)
def test_cutting_what_the_agent_needed_is_a_miss_each_time(plain, tmp_path, kind, manner):
    worth, found = judged(plain, saver(tmp_path, kind, manner))
    cat = next(x for x in found.families if x.family == "cat")
    assert (cat.cut, cat.missed, worth.verdict) == (30, 30, "costs")
    assert cat.misses_cost > cat.taken_off > 0


def test_a_cut_that_nothing_can_check_is_missed_at_the_low_end(tmp_path):
    write(tmp_path / "a.jsonl", *one_call("make", "some words\n" * 2000))
    worth, _ = judged([tmp_path], saver(tmp_path, "filter", "dots"))
    assert worth.low < 0 < 50 < worth.high
    assert worth.likely == worth.low
    assert (worth.verdict, worth.widest, worth.misses) == ("unclear", "unchecked", 0)


def test_a_proxy_wins_nothing_by_dropping_what_is_not_a_result(plain, tmp_path):
    worth, _ = judged(plain, saver(tmp_path, "proxy", "forget"))
    assert worth.low <= worth.likely < 0.5


def test_instructions_get_at_most_the_prose(tmp_path):
    rows = one_call("ls", "a")
    rows[2]["message"]["content"] = [{"type": "text", "text": "word" * 10}]
    write(tmp_path / "a.jsonl", *rows)
    result = audit([tmp_path], savers=[declared(tmp_path, "terse", 'instructions = "Be brief."')])
    worth, standing = result.verdicts["terse"], result.findings["terse"].standing
    written_and_carried = 100 * (10 * 5 + 10) / 1e6 / result.totals.cost_usd
    assert result.mix.prose == pytest.approx(written_and_carried, rel=0.001)
    assert [worth.low, worth.high] == pytest.approx(
        [-standing, result.mix.prose - standing], abs=0.01
    )
    assert standing > 0


def test_broken_savers_cost_only_their_own_rows(padded, tmp_path):
    faults = {
        "crash-filter": "cannot parse tare wrote this",
        "flood-filter": "flooded",
        "crash-proxy": "cannot parse tare wrote this",
        "flood-proxy": "flooded|more than",
        "hang-proxy": "did not answer",
        "swallow-proxy": "without asking the model",
    }
    files = [saver(tmp_path, *name.split("-")[::-1]) for name in (*faults, "unpad-filter")]
    files.append(
        declared(
            tmp_path, "mute", '[proxy]\ncommand = ["sh", "-c", "sleep 600", "{port}", "{upstream}"]'
        )
    )
    faults["mute"] = "did not open its port"
    for file in files:
        if file.stem.startswith(("hang", "mute")):
            file.write_text(f"{file.read_text()}\ntimeout = 2")
    before = set(psutil.Process().children(recursive=True))
    result = audit(padded, savers=files)
    assert result.verdicts.pop("unpad-filter").verdict == "saves"
    for name, worth in result.verdicts.items():
        assert (worth.low, worth.high, worth.verdict) == (None, None, "unclear")
        assert re.search(faults[name], worth.fault)
    left = set(psutil.Process().children(recursive=True)) - before
    assert not [x for x in left if re.search("planted_saver|sleep", " ".join(x.cmdline()))]


def test_a_filter_that_hangs_is_a_fault(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "_PIPE_SECONDS", 0.5)
    worth, _ = judged(plain, saver(tmp_path, "filter", "hang"))
    assert worth.fault == "timed out on a recorded result"


def test_a_crash_on_one_result_pays_a_retry_and_quotes_nothing(plain, tmp_path):
    files = [saver(tmp_path, kind, "picky") for kind in KINDS]
    result = audit(plain, savers=[*files, saver(tmp_path, "filter", "names")])
    picky = result.verdicts["picky-filter"]
    assert (picky.misses, result.findings["picky-filter"].failures) == (1, 1)
    assert picky.low == picky.high < 0
    assert result.verdicts["picky-proxy"].fault == "the proxy crashed on a recorded request"
    assert not re.search(r"step\dx|secret|Show rates", to_json(result) + render(result))
