from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.conversation import RELATIVE_RATES, Conversation, Kind, Part, Request, Usage, source
from tare.conversation.attribution import attribute
from tare.conversation.cache import PromptCache, Segment
from tare.conversation.changes import resize, resize_fixed, unanchored
from tare.conversation.simulator import bill, scripted_steps, simulate
from tare.conversation.steps import steps_of

NOON = datetime(2026, 6, 5, 12, tzinfo=UTC)
SONNET = "claude-sonnet-4-5"


def sent(minute, read, write, **fields):
    return Request(SONNET, Usage(3, write, read, 100), NOON + timedelta(minutes=minute), **fields)


def steps(*requests):
    return steps_of(Conversation("claude-code", list(requests)))


def reads_and_writes(changed):
    return [(x.cache_read, x.cache_write) for x in simulate(changed)]


def test_a_growing_conversation_reads_the_request_before():
    turns = scripted_steps(Request(SONNET, Usage()), [(900, 10), (200, 20), (50, 5)])
    expected = [Usage(900, 0, 0, 10), Usage(0, 1110, 0, 20), Usage(0, 70, 1110, 5)]
    assert list(simulate(turns)) == expected


@given(
    st.sampled_from([SONNET, "gpt-5.5", "gpt-5.6-sol"]), st.lists(st.integers(1, 900), max_size=6)
)
def test_steps_meet_the_cache_as_whole_requests_do(model, sizes):
    cache, segments = PromptCache(), [Segment(*each) for each in enumerate(sizes)]
    requests = [[*segments[:at], last._replace(mark=300)] for at, last in enumerate(segments)]
    turns = scripted_steps(Request(model, Usage()), [(size, 0) for size in sizes])
    assert list(simulate(turns)) == [cache.send(model, request) for request in requests]


@st.composite
def any_request(draw):
    plain, write, read = (draw(st.sampled_from([0, 3]) | st.integers(0, 90_000)) for _ in range(3))
    usage = Usage(plain, write, read, 7, draw(st.integers(0, write)))
    model = draw(st.sampled_from([SONNET, "gpt-5.5", "home-made"]))
    time = draw(st.none() | st.integers(0, 999).map(lambda x: NOON + timedelta(minutes=x)))
    added = (Part(source(Kind.SHELL), draw(st.integers(0, 40_000))),)
    return Request(model, usage, time, added=added, compacted=draw(st.booleans()))


@given(st.lists(any_request(), min_size=1, max_size=8))
def test_with_no_change_any_history_gives_back_its_own_counts(requests):
    assert list(simulate(steps(*requests))) == [x.usage for x in requests]


@given(st.lists(any_request(), min_size=1, max_size=8), st.integers(-99_000, 99_000), st.data())
def test_no_change_gives_a_negative_count(requests, growth, data):
    at = data.draw(st.integers(0, len(requests) - 1))
    changed = resize_fixed(resize(steps(*requests), {at: growth}), [growth // 2] * len(requests))
    for usage in [*simulate(changed), *simulate(unanchored(changed))]:
        assert min(usage.input, usage.cache_read, usage.cache_write - usage.cache_write_1h) >= 0


def test_a_shorter_text_is_written_once_and_read_until_a_compaction():
    history = steps(
        sent(0, 0, 20_000),
        sent(1, 20_000, 9000),
        sent(2, 29_000, 500),
        sent(3, 20_003, 4000, compacted=True),
    )
    expected = [(0, 20_000), (20_000, 4000), (24_000, 500), (20_003, 4000)]
    assert reads_and_writes(resize(history, {1: -5000})) == expected


def test_a_real_miss_stays_a_miss_and_costs_what_is_then_there():
    history = steps(sent(0, 0, 20_000), sent(1, 20_000, 9000), sent(2, 0, 29_500))
    assert reads_and_writes(resize(history, {1: -5000}))[2] == (0, 24_500)
    assert reads_and_writes(resize_fixed(history, [-1000] * 3))[1:] == [(19_000, 9000), (0, 28_500)]


def test_without_the_anchor_the_clock_decides():
    history = steps(sent(0, 0, 20_000), sent(1, 0, 21_000), sent(7, 21_000, 500))
    assert reads_and_writes(unanchored(history)) == [(0, 20_003), (20_003, 1000), (0, 21_503)]


@pytest.mark.parametrize("third_read", [29_000, 21_000, 0])
def test_a_texts_charge_is_what_the_simulator_saves_without_it(third_read):
    result = Part(source(Kind.SHELL), 30_000)
    requests = [
        sent(0, 0, 20_000),
        sent(1, 20_000, 9000, added=(result,)),
        sent(2, third_read, 29_500 - third_read),
        sent(3, 29_500, 200),
    ]
    attributed = attribute(Conversation("claude-code", requests), lambda _: RELATIVE_RATES)
    [text_cost] = [x for x in attributed.text_costs if x.part is result]
    whole, without = steps(*requests), resize(steps(*requests), {1: -text_cost.entered})
    saved = bill(whole, lambda _: RELATIVE_RATES) - bill(without, lambda _: RELATIVE_RATES)
    assert saved == pytest.approx(text_cost.cost, rel=0.005)
