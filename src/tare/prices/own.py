"""The file of `--prices`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from tare.conversation import Rates
from tare.errors import InputError
from tare.inputs import convert, parse_toml

_SMALLEST_PRICE = 1e-4
"""A lower price was surely meant for one token, and not for a million."""


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float | None = None


class OwnRates(NamedTuple):
    """One model's rates from the user's file."""

    rates: Rates
    has_long_write: bool
    """Whether the file prices a long cache write. If not, it gets a short one's lower rate."""


def read_rates(path: Path) -> dict[str, OwnRates]:
    prices: dict[str, OwnRates] = {}
    for model, table in _tables(parse_toml(path)):
        place = f'{path}: ["{model}"]'
        if not isinstance(table, dict):
            raise InputError(f'{path}: {model} stands under no model; put ["MODEL"] above it')
        if model.lower() in prices:
            raise InputError(f"{place}: stands twice; keep one")
        written = asdict(convert(table, _Written, place))
        has_long_write = written["cache_write_1h"] is not None
        if not has_long_write:
            written["cache_write_1h"] = written["cache_write"]
        for key, price in written.items():
            if not 0 <= price < math.inf or 0 < price < _SMALLEST_PRICE:
                raise InputError(f"{place}: {key}: {price} is no price in dollars a million tokens")
        prices[model.lower()] = OwnRates(Rates(**written), has_long_write)
    if not prices:
        raise InputError(f'{path}: holds no prices; begin each with ["MODEL"]')
    return prices


def _tables(document: dict[str, Any], outer: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `[gpt-5.5]` as a table within a table."""
    for name, table in document.items():
        entries = table if isinstance(table, dict) else {}
        inner = {key: value for key, value in entries.items() if isinstance(value, dict)}
        yield from _tables(inner, f"{outer}{name}.")
        rest = {key: value for key, value in entries.items() if key not in inner}
        if rest or not inner:
            yield f"{outer}{name}".strip(), rest or table
