import subprocess
import sys
from datetime import UTC, datetime, timedelta

import genai_prices
import pytest

from tare.conversation import Rates, Request, Usage, total_cost
from tare.errors import InputError
from tare.prices import Prices, cached, snapshot

FILE = '["my-model"]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75\n'
RATES = Rates(input=3, output=15, cache_read=0.3, cache_write=3.75, cache_write_1h=3.75)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "prices.toml").write_text(text, encoding="utf-8", newline="")
        return Prices.load(tmp_path / "prices.toml")

    return load


@pytest.mark.parametrize("tier", ["", "priority", "flex"])
@pytest.mark.parametrize("month", [1, 11])
@pytest.mark.parametrize("read", [0, 199_700, 199_701, 400_000])
@pytest.mark.parametrize("model", ["claude-opus-4-6", "claude-haiku-4-5", "gpt-5.5", "gpt-4"])
def test_costs_equal_the_librarys_own_across_tiers_and_dates(model, read, month, tier):
    at = datetime(2026, 11 if tier else month, 1, tzinfo=UTC)
    counts = {"cache_write_tokens": 200, "cache_read_tokens": read, "output_tokens": 50}
    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=300 + read, **counts),
        model,
        genai_request_timestamp=at,
        price_context={"service_tier": tier},
    )
    ours = total_cost([Request(model, Usage(100, 200, read, 50), at, tier=tier)], Prices().rates)
    assert ours == pytest.approx(float(theirs.total_price))


@pytest.mark.parametrize(("tier", "times"), [("priority", 2), ("fast", 2), ("flex", 0.5)])
@pytest.mark.parametrize(("month", "standard"), [(7, 5), (9, 4)])
def test_a_tier_before_the_snapshot_noted_it_is_the_same_multiple(tier, times, month, standard):
    at = datetime(2026, month, 1, tzinfo=UTC)
    assert Prices().of("gpt-5.6-sol", at=at, tier=tier).input == standard * times


@pytest.mark.parametrize(
    ("day", "rates"),
    [("08-20", (5, 30)), ("08-21", (4, 20)), ("11-30", (4, 20)), ("12-01", (5, 30))],
)
def test_a_promotion_holds_only_on_its_days(day, rates):
    found = Prices().of("gpt-5.6-sol", at=datetime.fromisoformat(f"2026-{day}T12:00Z"))
    assert (found.input, found.output) == rates


def test_a_tier_is_listed_only_where_it_has_a_price():
    asked = [("gpt-6.2-sol", "ultrafast"), ("gpt-5", "ultrafast"), ("gpt-5", "scale")]
    assert [Prices().lists_tier(*x) for x in asked] == [True, False, False]


def test_an_hours_cache_write_costs_twice_the_input():
    each = Prices().of("claude-haiku-4-5")
    assert each.cache_write_1h == 2 * each.input == 2


@pytest.mark.parametrize(
    "model",
    [
        "anthropic/claude-sonnet-4.6",
        "openrouter/anthropic/claude-sonnet-4.6",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
    ],
)
def test_an_id_as_a_router_or_a_cloud_spells_it_has_its_price(model):
    assert Prices().of(model).output == 15


@pytest.mark.parametrize("model", ["home-made", "ollama/home-made", "claude-sonnet-5-9", ""])
def test_no_price_is_guessed(model):
    assert Prices().of(model) is None


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (FILE, "my-model"),
        ("\ufeff" + FILE.replace("\n", "\r\n"), "MY-MODEL"),
        (FILE.replace('"my-model"', "gpt-5.5"), "gpt-5.5"),
    ],
)
def test_a_prices_file_as_users_write_it_wins_over_the_snapshot(load, text, model):
    prices = load(text)
    assert prices.of(model, 500_000) == RATES
    assert [(x.model, x.source) for x in prices.used()] == [(model, "your prices file")]
    assert prices.of("claude-haiku-4-5").input == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (FILE.replace("input", "imput"), r'\["my-model"\]: unknown key .imput.; did you mean'),
        (FILE.replace("output = 15\n", ""), "my-model.*missing required field `output`"),
        (FILE.replace("15", '"$15"'), "my-model.*output: Expected `float`, got `str`"),
        (FILE.replace("15", "-1"), "output: -1.0 is no price"),
        (FILE.replace("15", "nan"), "output: nan is no price"),
        (FILE.replace("15", "inf"), "output: inf is no price"),
        (FILE.replace("15", "1.5e-5"), "output: 1.5e-05 is no price in dollars a million"),
        (FILE.replace("0.3", "0,3"), "not valid TOML.*cache_read = 0,3"),
        (FILE.partition("\n")[2], "input stands under no model"),
        (FILE + FILE.replace("my", "MY"), "stands twice"),
        ('["my-model"]', "missing required field `input`"),
        ("", "holds no prices"),
    ],
)
def test_a_faulty_prices_file_is_refused_with_the_key_and_the_cause(load, text, complaint):
    with pytest.raises(InputError, match=complaint):
        load(text)


def test_stored_prices_give_what_was_used_and_nothing_of_todays():
    today, asked = Prices(), [("gpt-5.5", 10), ("gpt-5.5", 400_000), ("gpt-5.5", 9, None, "flex")]
    asked.append(("claude-opus-4-8", 10, None, "", "us"))
    rates = [today.of(*each) for each in asked]
    stored = Prices.stored(today.used())
    assert [x.input for x in rates] == [5, 10, 2.5, 5.5]
    assert [stored.of(*each) for each in asked] == rates
    assert stored.of("claude-haiku-4-5") is None


@pytest.mark.parametrize("model", ["gpt-5.6-sol", "claude-opus-4-6", "deepseek-chat", "home-made"])
def test_remembered_prices_are_the_snapshots_at_every_hour(model, tmp_path, monkeypatch):
    monkeypatch.setattr(cached, "_file", lambda: tmp_path / "prices.json")
    (tmp_path / "prices.json").write_text("{cut")
    for hours in range(0, 9000, 101):
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hours)
        cached._read.cache_clear()
        assert cached.look_up(model, at, "flex") == list(snapshot.look_up(model, at, "flex"))


def test_a_model_that_was_met_before_is_priced_without_the_snapshot():
    program = (
        "import sys; from tare.prices import Prices\n"
        "print(Prices().of('gpt-5.5').input, 'genai_prices' in sys.modules)"
    )
    said = [subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)]
    assert said[1] == "5.0 False\n"
