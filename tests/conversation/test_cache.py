import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.conversation import Usage
from tare.conversation.cache import PromptCache, Segment, rules_of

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


@pytest.mark.parametrize(("run", "read"), [("", 0), ("result", 2000)])
def test_parallel_calls_and_their_results_are_one_place_each_in_the_look_back(run, read):
    calls = [Segment(("call", n), 1, run=run and "call") for n in range(30)]
    results = [Segment(("result", n), 1, run=run) for n in range(30)]
    later = [PROMPT, *calls, *results, Segment("end", 1, 300)]
    assert second(SONNET, [MARKED], later).cache_read == read


@pytest.mark.parametrize(
    ("model", "mark", "seconds", "read"),
    [
        (SONNET, 300, 300, 2000),
        (SONNET, 300, 301, 0),
        (SONNET, 3600, 3600, 2000),
        (SONNET, 3600, 3601, 0),
        ("gpt-5.6-sol", 0, 1800, 2000),
        ("gpt-5.6-sol", 0, 1801, 0),
        ("gpt-5.6-sol", 12 * 3600, 11 * 3600, 2000),
        (GPT, 0, 23 * 3600, 2000),
        (GPT, 0, 25 * 3600, 0),
        ("gpt-4o", 0, 301, 0),
    ],
)
def test_an_entry_lasts_for_its_lifetime(model, mark, seconds, read):
    cache, request = PromptCache(), [Segment("prompt", 2000, mark)]
    cache.send(model, request, at=50)
    assert cache.send(model, request, at=50 + seconds).cache_read == read


def test_a_read_renews_an_entry_even_where_it_is_no_longer_marked():
    cache = PromptCache()
    cache.send(SONNET, [MARKED], at=0)
    cache.send(SONNET, [PROMPT, Segment("a", 5, 300)], at=250)
    assert cache.send(SONNET, [PROMPT, Segment("b", 5, 300)], at=500).cache_read == 2000


def test_a_request_does_not_read_what_it_writes_itself():
    assert PromptCache().send(SONNET, [MARKED, Segment("a", 5, 300)]) == Usage(0, 2005)


def test_from_gpt_5_6_on_the_cache_matches_only_at_marks():
    model, asked, other = "gpt-5.6-sol", Segment("a", 9), Segment("b", 8)
    assert second(model, [PROMPT, asked], [PROMPT, other]) == Usage(0, 2008)
    assert second(model, [MARKED, asked], [MARKED, other]) == Usage(0, 8, 2000)
    far = [PROMPT, asked, *(Segment(n, 1) for n in range(50))]
    assert second(model, [PROMPT, asked], far) == Usage(0, 50, 2009)
    assert PromptCache().send(model, [MARKED, asked], implicit_mark=False) == Usage(9, 2000)
    assert PromptCache().send(model, [PROMPT], implicit_mark=False) == Usage(2000)


def test_partitions_share_nothing():
    cache = PromptCache()
    reads = [cache.send(GPT, [PROMPT], partition=key).cache_read for key in "aba"]
    assert reads == [0, 0, 2000]


segments = st.builds(Segment, st.integers(0, 1), st.just(700), st.sampled_from([0, 300, 3600]))


@pytest.mark.slow
@given(st.sampled_from([SONNET, GPT, "gpt-6-sol"]), st.lists(st.lists(segments), max_size=5))
def test_every_token_is_counted_once(model, requests):
    cache = PromptCache()
    for request in requests:
        usage = cache.send(model, request)
        assert usage.context == 700 * len(request)
        assert min(usage.input, usage.cache_write_1h, usage.cache_write - usage.cache_write_1h) >= 0
