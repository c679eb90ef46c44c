"""The providers' list prices, from the snapshot that genai-prices bundles."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from tare.conversation import Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

ListedPrice = tuple[str, Rates, int, str]
"""A price's seller, its rates, the size of context above which they hold, and its tier."""
_TIER_KEYS = ("speed", "service_tier", "processing")
_SNAPSHOT_GUESSES = (None, "aws", "openai")
"""The snapshot finds no seller by itself for a Bedrock id, or for OpenAI's embedding models."""
_DEARER_LONG_WRITE = re.compile(r"gpt-(5\.6|6|6\.1)(-|$)")
_LONG_WRITE_TIMES, _DEARER_LONG_WRITE_TIMES = Decimal(2), Decimal("2.5")
"""OpenAI's 12-hour cache write, as a multiple of the input. The snapshot has no such column.

Its notes give twice from GPT-6.2 on. LiteLLM's table agrees, and gives 2.5 times before that."""


def changes(model: str) -> list[date] | None:
    """Gives the days on which a model's prices changed, or None if they vary within a day."""
    _, info = _find(model) or (None, None)
    dated = info.prices if info and isinstance(info.prices, list) else []
    rules = [x.constraint for x in dated] + [
        x.constraint for x in (info and info.price_variants) or ()
    ]
    days = [getattr(rule, "start_date", None) for rule in rules if rule]
    return None if None in days else sorted({date(1970, 1, 1), *filter(None, days)})


def look_up(model: str, at: datetime, tier: str) -> Iterator[ListedPrice]:
    """Gives a model's prices at a time, with those for the longest context first.

    The tier is empty where the standard rates stand in for one that is not listed.
    """
    if not (found := _find(model)):
        return
    seller, info = found
    standard, asked = _columns(info.get_prices(at)), dict.fromkeys(_TIER_KEYS, tier)
    if tier == "fast" and not any("fast" in x.when.values() for x in info.price_variants or ()):
        asked["service_tier"] = "priority"  # its older name, and Google's
    # A tier's rate is dated from when the snapshot first noted it, not from when it began. An
    # earlier request is given the same multiple of the standard rate.
    starts = [
        getattr(variant.constraint, "start_date", at.date())
        for variant in info.price_variants or ()
        if variant.when.items() <= asked.items()
    ]
    noted = max(at, datetime.combine(min(starts), time(), UTC)) if starts else at
    then, special = _columns(info.get_prices(noted)), _columns(info.get_prices(noted, asked))
    listed = (*standard.values(), *special.values())
    steps = {step.start for x in listed if not isinstance(x, Decimal) for step in x.tiers}
    for above in sorted({0, *steps}, reverse=True):
        rates = {}
        for name in standard:
            now, base, raised = (_above(x[name], above) for x in (standard, then, special))
            rates[name] = now * raised / base if base else raised
        if (
            seller.id == "openai"
            and rates["input"] < rates["cache_write"] == rates["cache_write_1h"]
        ):
            is_dearer = _DEARER_LONG_WRITE.match(info.id)
            times = _DEARER_LONG_WRITE_TIMES if is_dearer else _LONG_WRITE_TIMES
            rates["cache_write_1h"] = times * rates["input"]
        in_floats = Rates(**{name: float(rate) for name, rate in rates.items()})
        yield seller.name, in_floats, above, tier if starts else ""


@cache
def _find(model: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    seller, _, rest = model.partition("/")
    # A router's id begins with the seller or the maker.
    guesses = [(model, guess) for guess in _SNAPSHOT_GUESSES]
    for name, provider in [(rest, seller), (model, "openrouter"), *guesses] if rest else guesses:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)
    return None


def _columns(listed: "ModelPrice") -> "dict[str, Decimal | TieredPrices]":
    write = _first(listed.cache_write_mtok, listed.input_mtok)
    return {
        "input": _first(listed.input_mtok),
        "output": _first(listed.output_mtok),
        "cache_read": _first(listed.cache_read_mtok, listed.input_mtok),
        "cache_write": write,
        "cache_write_1h": _first(listed.cache_write_1h_mtok, write),
    }


def _first(*prices: "Decimal | TieredPrices | None") -> "Decimal | TieredPrices":
    return next((price for price in prices if price is not None), Decimal(0))


def _above(price: "Decimal | TieredPrices", tokens: int) -> Decimal:
    if isinstance(price, Decimal):
        return price
    return next((tier.price for tier in reversed(price.tiers) if tier.start <= tokens), price.base)
