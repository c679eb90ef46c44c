"""Haiku 4.5, in dollars a million: input 1, output 5, cache write 1.25, cache read 0.10."""

from hypothesis import given
from hypothesis import strategies as st

from tare.conversation import Conversation, Request, Usage
from tare.conversation.simulator import scripted_steps, simulated_requests
from tare.prices import Prices
from tare.tokens import bill
from tare.tokens.bill import ArmBill

HAIKU = "claude-haiku-4-5"
# Requests of 10,000, 15,100 and 16,200 tokens.
BASELINE = [(10_000, 100), (5_000, 100), (1_000, 0)]
# Requests of 11,000, 11,200 and 11,400 tokens.
STACK = [(11_000, 100), (100, 100), (100, 0)]

conversations = st.lists(
    st.tuples(st.integers(4096, 9000), st.integers(0, 500)), min_size=1, max_size=8
)


def sent(turns, model):
    steps = scripted_steps(Request(model, Usage()), turns)
    return Conversation("raw", list(simulated_requests(steps)))


def charge(turns, model, caching):
    return bill.price_arm(sent(turns, model), Prices().rates, cached=caching)


def estimate(baseline, stack, model):
    return bill.estimate(sent(baseline, model), sent(stack, model), Prices().rates)


def test_without_caching_every_request_is_paid_whole():
    # 41,300 × 1 + 200 × 5
    assert charge(BASELINE, HAIKU, caching=False) == ArmBill(41_300, 0, 0, 200, 3, 0.0423)


def test_with_caching_a_token_is_written_once_and_then_read():
    # 16,200 × 1.25 + (10,000 + 15,100) × 0.10 + 200 × 5
    assert charge(BASELINE, HAIKU, caching=True) == ArmBill(0, 16_200, 25_100, 200, 3, 0.02376)


def test_a_conversation_too_short_for_the_models_cache_pays_the_plain_price():
    assert charge([(1000, 0), (1000, 0)], HAIKU, caching=True) == ArmBill(3000, 0, 0, 0, 2, 0.003)


def test_the_gain_in_dollars_and_per_cent():
    found = estimate(BASELINE, STACK, HAIKU)
    # 11,400 × 1.25 + 22,200 × 0.10 + 1,000 = 17,470, against 23,760
    assert (found.cached.saved_usd, found.cached.saved_percent) == (0.00629, 26.47)
    # 33,600 + 1,000 = 34,600, against 42,300
    assert (found.uncached.saved_usd, found.uncached.saved_percent) == (0.0077, 18.2)


def test_the_turns_that_erase_the_gain_are_rounded_up():
    found = estimate(BASELINE, STACK, HAIKU)
    assert found.cached.turns_to_erase == 2  # 6,290 / (17,470 / 3) = 1.08
    assert found.uncached.turns_to_erase == 1  # 7,700 / (34,600 / 3) = 0.67


def test_a_loss_stays_a_loss_with_nothing_to_erase():
    loss = estimate(STACK, BASELINE, HAIKU).cached
    assert (loss.saved_usd, loss.saved_percent, loss.turns_to_erase) == (-0.00629, -36.0, None)


def test_fewer_tokens_in_more_turns_can_cost_more():
    baseline = [(20_000, 10), (500, 0)]
    stack = [(20_000, 10), (50, 10), (50, 0)]
    # 20,510 × 1.25 + 2,000 + 50 = 27,687.5; 20,120 × 1.25 + 4,006 + 100 = 29,256
    assert estimate(baseline, stack, HAIKU).cached.saved_usd == -0.0015685


def test_only_a_long_request_pays_the_long_context_price():
    # Sonnet 4.5: 3 a million, and 6 for a request of more than 200,000 tokens.
    turns = [(150_000, 0), (100_000, 0)]
    assert charge(turns, "claude-sonnet-4-5", caching=False).usd == 0.45 + 1.5


def test_a_provider_with_no_price_for_cache_writes_charges_them_as_input():
    # GPT-5: 16,200 × 1.25 + 25,100 × 0.125 + 200 × 10
    assert charge(BASELINE, "gpt-5", caching=True).usd == 0.0253875


def test_an_unknown_model_has_no_bill():
    assert estimate(BASELINE, STACK, "no-such-model") is None


@given(conversations)
def test_caching_changes_the_price_of_tokens_and_never_their_number(turns):
    found = estimate(turns, turns, HAIKU)
    cached = found.cached.stack
    assert cached.cache_write_tokens + cached.cache_read_tokens == found.uncached.stack.input_tokens
    assert (found.cached.saved_usd, found.cached.saved_percent) == (0, 0)
