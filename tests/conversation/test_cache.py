import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.conversation import Usage
from tare.conversation.cache import PromptCache, Segment, growing, rules_of

SONNET, GPT = "claude-sonnet-4-5", "gpt-5.5"
PROMPT, MARKED = Segment("prompt", 2000), Segment("prompt", 2000, 300)


def second(model, first, then):
    cache = PromptCache()
    cache.send(model, first)
    return cache.send(model, then)


@pytest.mark.parametrize(
    ("model", "smallest"),
    [
        ("claude-haiku-4-5-20251001", 4096),
        ("us.anthropic.claude-opus-4-6-v1", 4096),
        ("anthropic/claude-opus-4.5", 4096),
        ("claude-opus-4-20250514", 1024),
        ("claude-3-5-haiku-latest", 2048),
        (SONNET, 1024),
        (GPT, 1024),
    ],
)
def test_nothing_below_a_models_smallest_prefix_is_cached(model, smallest):
    for tokens, read in (smallest - 1, 0), (smallest, smallest):
        request = [Segment("a", tokens, 300)]
        assert second(model, request, request).cache_read == read


def test_claude_writes_up_to_the_last_mark_and_reads_it_back():
    cache = PromptCache()
    assert cache.send(SONNET, [MARKED, Segment("ask", 30)], 7) == Usage(30, 2000, 0, 7)
    assert cache.send(SONNET, [PROMPT, Segment("other", 40, 300)]) == Usage(0, 40, 2000)
    assert cache.send(SONNET, [PROMPT, Segment("other", 40)]) == Usage(2040)
    assert cache.send("claude-sonnet-4-6", [MARKED]) == Usage(0, 2000)


def test_a_change_early_in_the_prefix_loses_all_after_it():
    assert second(SONNET, [Segment("9:00", 5), MARKED], [Segment("9:01", 5), MARKED]) == Usage(
        0, 2005
    )


@pytest.mark.parametrize(("between", "read"), [(18, 2000), (19, 0)])
def test_a_mark_looks_back_over_twenty_segments(between, read):
    later = [PROMPT, *(Segment(n, 1) for n in range(between)), Segment("end", 1, 300)]
    assert second(SONNET, [MARKED], later).cache_read == read


def test_only_what_precedes_an_hours_mark_is_written_for_an_hour():
    request = [Segment("a", 2000, 3600), Segment("b", 50, 300)]
    assert PromptCache().send(SONNET, request) == Usage(0, 2050, cache_write_1h=2000)


def test_openai_caches_unasked_and_bills_writes_only_on_newer_models():
    assert second(GPT, [PROMPT, Segment("a", 9)], [PROMPT, Segment("b", 8)]) == Usage(8, 0, 2000)
    assert PromptCache().send("gpt-5.6-sol", [PROMPT]) == Usage(0, 2000)


def test_an_unknown_model_has_no_known_lifetime_and_follows_its_api():
    assert rules_of("home-made").lifetime is None
    assert PromptCache().send("home-made", [MARKED], marks=True) == Usage(0, 2000)
    assert PromptCache().send("home-made", [MARKED]) == Usage(2000)


def test_a_growing_conversation_reads_the_request_before():
    turns = [(900, 10), (200, 20), (50, 5)]
    cached = [Usage(900, 0, 0, 10), Usage(0, 1110, 0, 20), Usage(0, 70, 1110, 5)]
    assert list(growing(SONNET, turns, cached=True)) == cached
    assert Usage.sum(growing(SONNET, turns, cached=False)) == Usage(900 + 1110 + 1180, 0, 0, 35)


@given(st.sampled_from([SONNET, GPT, "home-made"]), st.lists(st.integers(1, 900), max_size=6))
def test_a_growing_conversation_is_what_the_cache_gives(model, sizes):
    cache, sent = PromptCache(), [Segment(*each) for each in enumerate(sizes)]
    requests = [[*sent[:at], last._replace(mark=300)] for at, last in enumerate(sent)]
    expected = [cache.send(model, request, marks=True) for request in requests]
    assert list(growing(model, [(size, 0) for size in sizes], cached=True)) == expected


segments = st.builds(Segment, st.integers(0, 1), st.just(700), st.sampled_from([0, 300, 3600]))


@given(st.sampled_from([SONNET, GPT, "gpt-6-sol"]), st.lists(st.lists(segments), max_size=5))
def test_every_token_is_counted_once(model, requests):
    cache = PromptCache()
    for request in requests:
        usage = cache.send(model, request)
        assert usage.context == 700 * len(request)
        assert min(usage.input, usage.cache_write_1h, usage.cache_write - usage.cache_write_1h) >= 0
