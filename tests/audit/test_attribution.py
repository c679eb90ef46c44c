"""Figures worked out on paper."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.audit.run import audit
from tare.conversation import Conversation, Kind, Part, Request, Source, Usage, total_cost
from tare.conversation.attribution import attribute
from tare.prices import Prices
from tests.audit.rows import (
    HAIKU,
    attachment,
    call,
    claude,
    codex,
    count,
    item,
    one_call,
    opening,
    prompt,
    reply,
    result,
    used,
    write,
)  # fmt: skip

OUTPUT = "x" * 4000
LS = [call("c", "Bash", command="ls")]


@pytest.fixture
def lines(tmp_path):
    def run(*rows):
        write(tmp_path / "a.jsonl", *rows)
        went = audit([tmp_path], replay=False).attribution
        return {x.name: x.carried for x in (*went.parts, *went.tools, *went.families)}

    return run


def tokens(lines):
    return {name: amount.tokens for name, amount in lines.items() if amount.tokens}


def test_a_text_is_weighted_by_the_requests_that_carried_it(lines):
    assert tokens(lines(prompt("p" * 400), *one_call("git diff HEAD", OUTPUT))) == {
        "fixed prompt": 3 * 900,
        "conversation: prompts": 3 * 100,
        "conversation: earlier replies": 2 * 50 + 10,
        "model output": 70,
        "tool results": 2000,
        "Bash": 2000,
        "git diff": 2000,
    }


def test_a_result_is_written_to_the_cache_once_and_then_read(lines):
    found = lines(
        reply("1", 0, 50, write=1000, calls=LS),
        result("c", OUTPUT),
        reply("2", 0, 10, read=1000, write=1050),
        reply("3", 0, 10, read=2050, write=10),
    )
    assert found["ls"].cost_usd == pytest.approx(1000 * (1.25 + 0.1) / 1e6)
    assert found["fixed prompt"].cost_usd == pytest.approx(1000 * (1.25 + 0.1 + 0.1) / 1e6)


def test_compaction_ends_the_carrying(lines):
    found = lines(
        *one_call("ls", OUTPUT),
        claude("system", subtype="compact_boundary"),
        prompt("s" * 400, isCompactSummary=True),
        reply("4", 1300),
        reply("5", 1301),
    )
    assert (found["ls"].tokens, found["conversation: summaries"].tokens) == (2000, 600)


def test_a_context_that_shrinks_unannounced_loses_older_text_evenly(lines):
    assert lines(*one_call("ls", OUTPUT), reply("4", 1530))["ls"].tokens == 2500


def test_a_subagent_has_its_own_context(lines):
    first, *rest = one_call("ls", OUTPUT)
    side = one_call("pytest", OUTPUT * 2, id="b", isSidechain=True, agentId="x")
    found = lines(first, *side, *rest)
    assert (found["ls"].tokens, found["pytest"].tokens) == (2000, 4000)
    assert found["fixed prompt"].tokens == 6000


def test_sessions_in_one_file_do_not_carry_each_other(lines):
    assert lines(*one_call("ls", OUTPUT), reply("b", 5000, sessionId="t"))["ls"].tokens == 2000


def test_growth_that_no_text_explains_is_shown(lines):
    found = lines(reply("1", 1000, 50, calls=LS), result("c", "x" * 70), reply("2", 6150))
    assert (found["ls"].tokens, found["not attributed"].tokens) == (100, 5000)


@pytest.mark.parametrize(
    "reminder",
    [
        attachment("file", content={"file": {"content": "z" * 1920}}),
        attachment("date", content="z") | {"rendered": [{"content": "z" * 1920}]},
    ],
)
def test_only_what_the_model_saw_counts(lines, reminder):
    found = lines(
        reply("1", 1000, 50, calls=LS),
        result("c", [{"type": "text", "text": "x" * 920}], toolUseResult={"stdout": "y" * 90_000}),
        reminder,
        reply("2", 1950),
    )
    assert (found["ls"].tokens, found["conversation: host's reminders"].tokens) == (300, 600)


@pytest.mark.parametrize("result_first", [False, True])
def test_a_codex_result_belongs_to_the_next_request(lines, result_first):
    arguments = json.dumps({"command": ["bash", "-lc", "cargo test"]})
    between = [
        count("01:00.000", used(1000, output=50)),
        item("function_call_output", call_id="c", output=OUTPUT),
    ]
    found = lines(
        *opening(),
        item("message", role="developer", content=[{"type": "input_text", "text": "d" * 900}]),
        item("message", role="user", content=[{"type": "input_text", "text": "p" * 400}]),
        item("function_call", call_id="c", name="shell", arguments=arguments),
        *(reversed(between) if result_first else between),
        count("02:00.000", used(2050)),
        codex("compacted", message=""),
        count("03:00.000", used(1200)),
    )
    assert (found["cargo test"].tokens, found["fixed prompt"].tokens) == (1000, 2700)


sizes = st.integers(0, 50_000)
parts = st.builds(Part, st.builds(Source, st.sampled_from(Kind)), sizes)
requests = st.builds(
    Request,
    message_id=st.none(),
    request_id=st.none(),
    model=st.sampled_from([HAIKU, "gpt-5.5", "home-made"]),
    usage=st.builds(Usage, sizes, sizes, sizes, sizes),
    time=st.none(),
    added=st.lists(parts, max_size=3).map(tuple),
    reply_size=sizes,
    compacted=st.booleans(),
    billed=st.booleans(),
)


@given(st.lists(requests, min_size=1, max_size=8), st.lists(requests, max_size=1))
def test_the_charges_add_up_to_the_bill(sent, advice):
    text_costs = attribute(
        Conversation("claude-code", requests=sent, asides=advice), Prices().rates
    ).text_costs
    billed = [request for request in sent + advice if request.billed]
    assert all(text_cost.tokens >= -1e-6 for text_cost in text_costs)
    assert sum(x.tokens for x in text_costs) == pytest.approx(sum(x.usage.total for x in billed))
    assert sum(x.cost for x in text_costs) == pytest.approx(
        sum(total_cost([x], Prices().rates) or 0 for x in billed)
    )
