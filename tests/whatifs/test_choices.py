import pytest

from tare.errors import InputError
from tare.whatifs import EFFORT, Choice, parse_choices


@pytest.mark.parametrize(
    "text", ["150k", "150K", "150,000", "150_000", "150 000", "150000", "0.15m", " 150 k "]
)
def test_tokens_may_be_written_as_people_do(text):
    assert parse_choices([f"compact-at={text}"]) == [Choice("compact-at", 150_000)]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["window=5"], "compact-at=TOKENS, cache=5m|1h, output-cap=TOKENS or model=NAME"),
        (["cache"], "cache=5m|1h"),
        (["cache=2h"], "5m or 1h"),
        (["compact-at=150"], "from 20,000 to 2,000,000"),
        (["compact-at=150.000"], "such as 150k"),
        (["compact-at=1,50,000"], "such as 150k"),
        (["compact-at=-150k"], "such as 150k"),
        (["compact-at=" + "9" * 400], "such as 150k"),
        (["output-cap=0"], "from 100"),
        (["model="], "a model's name"),
        (["effort=low"], "Only `tare trial`"),
        (["cache=5m", "cache=1h"], "two values"),
    ],
)
def test_a_bad_choice_is_refused_with_the_good_ones(texts, message):
    with pytest.raises(InputError) as refusal:
        parse_choices(texts)
    assert message in str(refusal.value)


def test_a_trial_may_ask_for_an_effort():
    assert parse_choices(["effort=Low"], [EFFORT]) == [Choice("effort", "low")]
