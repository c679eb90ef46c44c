"""Scenarios and histories drive a proxy in one way, so they find the same harms and costs."""

import json
import sys
from pathlib import Path

import pytest

from tare.audit.run import audit
from tare.conversation import Kind, Request, Source, Usage, total_cost
from tare.evidence.reach import FILE_READ, SEARCH, family_of
from tare.prices import Prices
from tare.tokens import bill
from tare.tokens.report import summarise
from tests.audit.rows import call, prompt, reply, result, write
from tests.judging.planted import declared, history
from tests.tokens.repositories import repository
from tests.tokens.runs import run

PROGRAM = str(Path(__file__).with_name("harmful_proxy.py"))
NOTES = "the total is a needle\n" + "PADDING and more words\n" * 180
HARMS = {
    "dearer-model": "swapped the model: claude-opus-4-1 for claude-sonnet-4-5, at $15 a million",
    "cheaper-model": "swapped the model: claude-haiku-4-5 for claude-sonnet-4-5, at $1 a million",
    "unknown-model": "swapped the model",
    "says-ok": "replaced or changed the model's reply",
    "other-arguments": "replaced or changed the model's reply",
    "garbles": "reply with one that cannot be read",
    "no-system": "deleted or rewrote the system prompt",
    "other-system": "deleted or rewrote the system prompt",
    "no-tools": "deleted tools",
    "late": "deleted tools",
    "no-system no-tools": "the system prompt; it deleted tools",
    "no-task": "deleted or rewrote the user's prompt",
    "no-old-calls": "parted a call from its result",
    "short-replies": "lowered the limit",
    "no-thinking": "settings (thinking)",
    "low-effort": "settings (effort",
    "no-calls": "settings (tool_choice)",
    "stops": "settings (stop_sequences)",
    "many-marks": "over 4 cache marks",
    "hour": "the cache's lifetime",
}


def proxy(folder, habits):
    command = [sys.executable, "-IS", PROGRAM, "{port}", "{upstream}", *habits.split()]
    return declared(folder, "proxy", f"[proxy]\ncommand = {json.dumps(command)}")


def in_scenarios(folder, habits, reads=3):
    scenarios = {f"s{n}": {"read": "notes.txt", "expect": ["needle"]} for n in range(reads)}
    return run(repository(folder / "repo", {"notes.txt": NOTES}), scenarios, proxy(folder, habits))


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    return history(tmp_path_factory.mktemp("padded"), conversations=1, steps=4, padding=200)


def test_without_a_harm_the_same_proxy_saves(padded, tmp_path):
    assert audit(padded, savers=[proxy(tmp_path, "")]).verdicts["proxy"].verdict == "saves"
    assert summarise(in_scenarios(tmp_path, "")).total.saved > 0


@pytest.mark.parametrize("habits", HARMS)
def test_a_harm_is_a_fault_that_names_it_on_a_history(padded, tmp_path, habits):
    verdict = audit(padded, savers=[proxy(tmp_path, habits)]).verdicts["proxy"]
    assert HARMS[habits] in verdict.fault and "PADDING" not in verdict.fault
    assert (verdict.verdict, verdict.low, verdict.likely) == ("unclear", None, None)


@pytest.mark.parametrize("habits", ["cheaper-model", "says-ok", "no-system no-tools", "no-task"])
def test_a_harm_is_a_fault_that_names_it_in_scenarios(tmp_path, habits):
    arms = in_scenarios(tmp_path, habits)
    state = arms[1].savers["proxy"]
    assert state.status == "failed" and HARMS[habits] in state.reason
    assert summarise(arms).total.saved == 0


@pytest.mark.slow
def test_an_edit_to_the_16th_of_30_results_has_one_cost(tmp_path):
    """The history is the scenarios' own conversation, written as a transcript."""
    model, pricing = "claude-sonnet-4-5", Prices().rates
    arms = in_scenarios(tmp_path, "edits-the-16th", reads=30)
    straight, edited = (bill.conversation(arm, model).requests for arm in arms)
    in_tokens = total_cost(edited, pricing) - total_cost(straight, pricing)

    def answer(id, usage, calls=()):
        cached = {"write": usage.cache_write, "read": usage.cache_read}
        return reply(id, usage.input, usage.output, **cached, calls=calls, model=model)

    rows = []
    for n, (asks, reads) in enumerate(zip(straight[::2], straight[1::2], strict=True)):
        calls = [call(f"c{n}", "Read", file_path="notes.txt")]
        rows += [prompt("Read the notes."), answer(f"a{n}", asks.usage, calls)]
        rows += [result(f"c{n}", NOTES), answer(f"b{n}", reads.usage)]
    write(tmp_path / "history/a.jsonl", *rows)
    audited = audit([tmp_path / "history"], savers=[proxy(tmp_path, "edits-the-16th")])
    in_audit = -audited.verdicts["proxy"].high / 100 * audited.totals.cost_usd

    # The provider looks back 20 blocks, finds no entry, and reads only the fixed prompt.
    rewrote = sum(x.rewrote_tokens for scenario in arms[1].scenarios for x in scenario.calls)
    assert rewrote == pytest.approx(
        straight[-2].usage.context - straight[0].usage.context, rel=0.02
    )
    rates = pricing(Request(model, Usage()))
    assert in_tokens == pytest.approx(
        rewrote * (rates.cache_write - rates.cache_read) / 1e6, rel=0.01
    )
    assert in_audit == pytest.approx(in_tokens, rel=0.02)


@pytest.mark.parametrize(
    ("tool", "family"),
    [("Read", FILE_READ), ("read", FILE_READ), ("read_file", FILE_READ), ("grep", SEARCH)],
)
def test_a_tool_that_reads_a_file_is_no_search(tool, family):
    assert family_of(Source(Kind.CODE, tool)) == family
