"""Shapes that today's hosts write, each with what was really paid. The inputs are made up."""

import json
from pathlib import Path

import pytest

from tare import api
from tare.audit import totals_report
from tare.audit.run import audit
from tests.audit.rows import (
    HAIKU,
    call,
    claude,
    codex,
    count,
    opening,
    prompt,
    reply,
    result,
    totals,
    used,
    write,
)  # fmt: skip

INPUTS = Path(__file__).with_name("inputs")


def said(found):
    return " ".join(
        [totals_report.opening(found), *totals_report.caveats(found), *totals_report.notes(found)]
    )


def quick(path, **options):
    return audit([path], totals_only=True, **options)


@pytest.mark.parametrize(
    ("name", "requests", "dollars"),
    [
        ("gateway-one-id", 5, 0.2445),
        ("compaction-request", 3, 1.559),
        ("declined-attempt", 2, 0.355),
        ("inherited-count", 5, 0.628),
        ("codex-fast-tier", 1, 2.0),
        ("routed-model-id", 1, 0.3),
        ("us-only-inference", 1, 1.1),
        ("compressed-rollout", 2, 0.323),
        ("newer-rows", 1, 0.0465),
    ],
)
def test_what_was_paid(name, requests, dollars):
    found = quick(INPUTS / name)
    assert (found.totals.requests, found.totals.cost_usd) == (requests, pytest.approx(dollars))
    assert (found.history.skipped, found.history.other_rows, found.shortfall) == (None, 0, None)
    parts = audit([INPUTS / name], replay=False).attribution.parts
    assert sum(x.carried.cost_usd for x in parts) == pytest.approx(dollars)


@pytest.mark.parametrize(("name", "reach"), [("code-mode", 23.9), ("advisor-summed-context", 25.1)])
def test_the_shares_are_those_of_the_plain_spelling(name, reach):
    found, control = (audit([INPUTS / x], replay=False) for x in (name, f"{name}-control"))
    assert found.attribution == control.attribution
    assert round(found.share(found.outlook.ceiling), 1) == reach


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("glm-price", "Prices of glm-5.1: from Zhipu AI"),
        ("host-total", "lower bound: in 1 session the host counted $1.34, and its rows hold $1.05"),
        ("unfinished-usage", "Output is undercounted in 1 request"),
    ],
)
def test_what_makes_a_total_doubtful_is_said(name, words):
    assert words in said(quick(INPUTS / name))


def test_without_most_prices_the_first_sentence_says_so_and_shares_are_of_tokens(tmp_path):
    found = audit([INPUTS / "unpriced-majority"], replay=False)
    assert totals_report.opening(found) == (
        "You used 9,203,000 tokens in 1 transcript, but 98% of them have no price (my-local): "
        "give one with --prices FILE."
    )
    [output] = [x.carried for x in found.attribution.parts if x.name == "model output"]
    assert found.share(output) == pytest.approx(100 * 3000 / 9_203_000)
    rates = "input = 1\noutput = 10\ncache_read = 0\ncache_write = 0"
    priced = quick(INPUTS / "unpriced-majority", prices=write(tmp_path / "p", "[my-local]", rates))
    assert totals_report.opening(priced) == "You used $9.64 at API prices, in 1 transcript."
    assert "Prices of my-local: from your prices file." in said(priced)


def test_a_stored_result_gives_the_same_report_after_the_prices_changed(tmp_path, monkeypatch):
    found = audit([INPUTS / "code-mode"], replay=False)
    stored, report = write(tmp_path / "audit.json", api.to_json(found)), api.report(found)
    monkeypatch.setattr("tare.prices.table.look_up", None)
    monkeypatch.setattr("tare.prices.cached.version", None)
    assert api.report(api.load(stored)) == report


def test_a_relays_reply_counts_once_across_its_calls_results_and_copies(tmp_path):
    first = [reply("x", 10, calls=[call("a", "Read")]), result("a", "1"), reply("x", 10, 5)]
    rows = [*first, result("b", "2"), reply("x", 0, 0), reply("x", 30, 7)]
    write(tmp_path / "a.jsonl", *rows)
    write(tmp_path / "copy.jsonl", *rows)
    write(tmp_path / "b.jsonl", reply("x", 10, 5, timestamp="2026-06-06T12:00:00Z"))
    assert totals(tmp_path) == (50, 0, 0, 17)


def test_cache_writes_count_where_a_relay_gave_no_lifetimes(tmp_path):
    split = {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}}
    write(tmp_path / "a.jsonl", reply("m", write=900, usage=split))
    assert totals(tmp_path) == (10, 900, 0, 1)


def step(kind, tokens, output, **more):
    return {"type": kind, "input_tokens": tokens, "output_tokens": output, **more}


SERVED = step("fallback_message", 10, 1, model=HAIKU)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([step("compaction", 900, 50), step("message", 10, 1)], (910, 0, 0, 51)),
        ([step("message", 900, 0, model="claude-fable-5"), SERVED], (10, 0, 0, 1)),
        ([step("message", 4, 0, model=HAIKU), {**SERVED, "input_tokens": 6}], (10, 0, 0, 1)),
        ([step("novel", 900, 50), step("message", 10, 1)], (910, 0, 0, 51)),
    ],
    ids=["compaction", "declined before output", "passes of the fallback", "a new kind"],
)
def test_each_step_of_a_reply_is_paid_once(tmp_path, steps, expected):
    rows = [
        reply("m", requestId="r"),
        *[reply("m", usage={"iterations": steps}, requestId="r")] * 2,
    ]
    write(tmp_path / "a.jsonl", *rows)
    write(tmp_path / "copy.jsonl", *rows)
    assert totals(tmp_path) == expected


@pytest.mark.parametrize(
    ("category", "output", "paid_for"), [("cyber", 0, 0), ("bio", 0, 900), ("cyber", 3, 900)]
)
def test_a_refusal_is_paid_as_the_provider_bills_it(tmp_path, category, output, paid_for):
    refusal = reply("m", 900, output)
    refusal["message"] |= {"stop_reason": "refusal", "stop_details": {"category": category}}
    write(tmp_path / "a.jsonl", refusal, reply("n"))
    assert totals(tmp_path)[0] == 10 + paid_for


def test_a_reply_with_no_counts_is_not_silently_left_out(tmp_path):
    write(tmp_path / "a.jsonl", prompt("Go"), reply("m", 0, 0), reply("n", 1000))
    words = said(quick(tmp_path))
    assert words.startswith("You used at least $0.0010")
    assert "leaves out replies with no token counts: 1." in words


def test_a_host_total_of_the_same_tokens_and_long_thinking_raise_no_doubt(tmp_path):
    thought = {"type": "thinking", "thinking": "", "signature": "x" * 9000}
    counted = {HAIKU: {"inputTokens": 20, "outputTokens": 2}}
    total = claude("cost-state", totalCostUSD=9.0, modelUsage=counted)
    write(tmp_path / "a.jsonl", reply("m", calls=[thought]), total)
    write(tmp_path / "a/subagents/x.jsonl", reply("n", isSidechain=True))
    assert quick(tmp_path).shortfall is None


def record(at, response, counts):
    return codex("token_usage_record", at, thread_id="t", response_id=response, usage=counts)


@pytest.mark.parametrize("order", [list, reversed])
def test_a_codex_reply_in_both_kinds_of_row_counts_once(tmp_path, order):
    same = used(100)
    rows = [
        *order([record("01:00.000", "a", same), count("01:00.010", same, same)]),
        *order([record("02:00.000", "b", same), count("02:00.010", same, used(200, output=2))]),
        record("03:00.000", "c", used(7)),
    ]
    write(tmp_path / "a.jsonl", *opening(), *rows)
    assert totals(tmp_path) == (207, 0, 0, 3)


def test_a_count_before_a_forks_first_turn_is_its_parents_even_if_that_is_gone(tmp_path):
    meta, turn = opening("f", forked_from_id="gone")
    write(
        tmp_path / "a.jsonl", meta, count("00:00.002", used(900)), turn, count("01:00.000", used(5))
    )
    assert totals(tmp_path) == (5, 0, 0, 1)


@pytest.mark.parametrize(("tier", "dollars"), [("flex", 0.4), ("default", 0.8), ("fast", 2.0)])
def test_each_codex_service_tier_has_its_rate(tmp_path, tier, dollars):
    [original] = (INPUTS / "codex-fast-tier").rglob("*.jsonl")
    write(tmp_path / "a.jsonl", original.read_text().replace('"priority"', json.dumps(tier)))
    assert quick(tmp_path).totals.cost_usd == pytest.approx(dollars)
