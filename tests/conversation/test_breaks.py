from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tare.conversation import Request, Usage
from tare.conversation.breaks import cache_breaks
from tare.conversation.record import BreakCause

NOON = datetime(2026, 6, 5, 12, tzinfo=UTC)
SONNET = "claude-sonnet-4-6"


def sent(minute, read=0, write=0, *, plain=0, hour=False, model=SONNET, **fields):
    time = None if minute is None else NOON + timedelta(minutes=minute)
    return Request(model, Usage(plain, write, read, 10, write * hour), time, **fields)


def kinds(*requests):
    return [(x.kind, x.tokens) for x in cache_breaks(requests)]


@pytest.mark.parametrize(
    ("second", "found"),
    [
        (sent(1, 50_000, 900), []),
        (sent(90, 50_000, 900), []),
        (sent(1, 49_500, 1400), []),
        (sent(5, 10_000, 41_000), [("lost", 40_000)]),
        (sent(5.1, 10_000, 41_000), [("expired", 40_000)]),
        (sent(1, 10_000, 39_000), [("lost", 39_000)]),
        (sent(1, 10_000, 41_000, compacted=True), []),
        (sent(9, 10_000, 41_000, compacted=True), []),
        (sent(1, 10_000, 41_000, change=BreakCause.CUT), []),
        (sent(1, 10_000, 20_000), []),
        (sent(9, 10_000, 20_000), [("expired", 20_000)]),
        (sent(1, 0, 40_000, model="claude-opus-4-6"), [("lost", 40_000)]),
        (sent(None, 10_000, 41_000), [("untimed", 40_000)]),
        (sent(-1, 10_000, 41_000), [("untimed", 40_000)]),
    ],
)
def test_what_follows_a_cached_request(second, found):
    assert kinds(sent(0, 0, 50_000), second) == found


@pytest.mark.parametrize(("minute", "kind"), [(61, "lost"), (62, "expired")])
def test_an_hours_write_sets_the_lifetime_until_the_next_write(minute, kind):
    opening = sent(0, 0, 50_000, hour=True), sent(1, 50_000)
    assert kinds(*opening, sent(minute, 0, 51_000)) == [(kind, 50_000)]


@pytest.mark.parametrize(
    ("model", "kind"),
    [("gpt-4o", "expired"), ("gpt-5.5", "untimed"), ("gpt-6-sol", "lost"), ("gemini-3", "untimed")],
)
def test_the_lifetime_is_the_models(model, kind):
    first, second = sent(0, 9000, model=model), sent(20, plain=9500, model=model)
    assert kinds(first, second) == [(kind, 9000)]


def test_the_lifetime_runs_from_the_start_of_a_slow_request():
    slow = sent(4, 0, 50_000, started=NOON)
    assert kinds(slow, sent(6, 0, 51_000)) == [("expired", 50_000)]


def test_only_what_was_marked_can_be_lost():
    assert kinds(sent(0, 0, 5000, plain=30_000), sent(1, 5000, plain=31_000)) == []


def test_a_cache_that_is_never_used_is_off_unless_the_prompt_is_too_short_for_it():
    def turns(model):
        return [sent(n, plain=2000 + n, model=model) for n in range(4)]

    for model in SONNET, "gpt-5.5", "home-made":
        assert kinds(*turns(model)) == [("off", 2000), ("off", 2001), ("off", 2002)]
    assert kinds(*turns("claude-haiku-4-5")) == []


@given(
    st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=3, max_size=12),
    st.data(),
)
def test_a_missing_or_backward_time_adds_to_no_kind(steps, data):
    requests, minute = [], 0
    for at, (pause, hit) in enumerate(steps):
        minute, read = minute + pause, 5000 * at * hit
        requests.append(sent(minute, read, 5000 * (at + 1) - read))
    at = data.draw(st.integers(1, len(requests) - 1))
    earlier = requests[at - 1].time - timedelta(minutes=data.draw(st.integers(1, 600)))
    damaged = [*requests]
    damaged[at] = replace(requests[at], time=data.draw(st.sampled_from([None, earlier])))
    timed = Counter(x for x in kinds(*damaged) if x[0] != "untimed")
    assert timed <= Counter(kinds(*requests))
