"""The table of prices: the user's own, then the snapshot that genai-prices bundles."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import asdict, replace

from tare import price_list
from tare.conversation import Rates, Request, Usage, total_cost
from tare.errors import InputError
from tare.inputs import convert, parse_toml

OWN = "your prices file"
US_ONLY = 1.1
"""Anthropic's surcharge on every kind of token that must be processed in the United States."""
_SMALLEST_PRICE = 1e-4


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line of the table, as a result stores it."""

    model: str
    source: str
    """Whose price it is."""
    rates: Rates
    above: int = 0
    """It holds for a request with a context of more tokens than this."""
    tier: str = ""
    region: str = ""


class Prices:
    """Remembers the lines that it was asked for. Its `rates` is a `Pricing`."""

    def __init__(self, own: Iterable[Price] = (), *, listed: bool = True) -> None:
        self._own, self._listed = sorted(own, key=lambda x: -x.above), listed
        self._found: dict[tuple[str, int, str, str], list[Price]] = {}
        self._now = datetime.now(UTC)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """With the file of `--prices`, if there is one."""
        return cls(_read(Path(path)) if path else ())

    @classmethod
    def stored(cls, prices: Iterable[Price]) -> Self:
        """What `used` gave, and nothing of today's."""
        return cls(prices, listed=False)

    def rates(self, request: Request) -> Rates | None:
        usage = request.usage
        return self.of(request.model, usage.context, request.time, request.tier, request.region)

    def of(
        self,
        model: str,
        context: int = 0,
        at: datetime | None = None,
        tier: str = "",
        region: str = "",
    ) -> Rates | None:
        key = model, int((at or self._now).timestamp()) // 3600, tier, region
        if (lines := self._found.get(key)) is None:
            lines = self._found[key] = self._look_up(*key)
        for line in lines:
            if context > line.above or not line.above:
                return line.rates
        return None

    def used(self) -> tuple[Price, ...]:
        lines = {line for found in self._found.values() for line in found}
        return tuple(sorted(lines, key=lambda x: (x.model, x.tier, x.region, x.above, repr(x))))

    def _look_up(self, model: str, hour: int, tier: str, region: str) -> list[Price]:
        own = [x for x in self._own if x.model.lower() == model.lower()]
        if exact := [x for x in own if (x.tier, x.region) == (tier, region)]:
            return [replace(x, model=model) for x in exact]
        lines = [replace(x, model=model) for x in own if not (x.tier or x.region)]
        if not lines and self._listed:
            at = datetime.fromtimestamp(hour * 3600, UTC)
            lines = [Price(model, *line) for line in price_list.look_up(model, at, tier)]
        if region == "us":
            return [replace(x, rates=_times(x.rates, US_ONLY), region=region) for x in lines]
        return lines


def _times(rates: Rates, factor: float) -> Rates:
    return Rates(**{name: round(x * factor, 9) for name, x in asdict(rates).items()})


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float | None = None


def _read(path: Path) -> list[Price]:
    prices: dict[str, Price] = {}
    for model, table in _tables(parse_toml(path)):
        place = f'{path}: ["{model}"]'
        if not isinstance(table, dict):
            raise InputError(f'{path}: {model} stands under no model; put ["MODEL"] above it')
        if model.lower() in prices:
            raise InputError(f"{place}: stands twice; keep one")
        written = asdict(convert(table, _Written, place))
        if written["cache_write_1h"] is None:
            written["cache_write_1h"] = written["cache_write"]
        for key, price in written.items():
            if not 0 <= price < math.inf or 0 < price < _SMALLEST_PRICE:
                raise InputError(f"{place}: {key}: {price} is no price in dollars a million tokens")
        prices[model.lower()] = Price(model, OWN, Rates(**written))
    if not prices:
        raise InputError(f'{path}: holds no prices; begin each with ["MODEL"]')
    return list(prices.values())


def _tables(document: dict[str, Any], outer: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted `[gpt-5.5]` as a table within a table."""
    for name, table in document.items():
        entries = table if isinstance(table, dict) else {}
        inner = {key: value for key, value in entries.items() if isinstance(value, dict)}
        yield from _tables(inner, f"{outer}{name}.")
        rest = {key: value for key, value in entries.items() if key not in inner}
        if rest or not inner:
            yield f"{outer}{name}".strip(), rest or table


def cost_usd(
    model: str,
    *,
    input_tokens: int = 0,
    cache_write_tokens: int = 0,
    cache_read_tokens: int = 0,
    output_tokens: int = 0,
    at: datetime | None = None,
) -> float | None:
    usage = Usage(input_tokens, cache_write_tokens, cache_read_tokens, output_tokens)
    return total_cost([Request(model, usage, at)], Prices().rates)


def rates(
    model: str, context_tokens: int, at: datetime | None = None, *, fast: bool = False
) -> Rates | None:
    found = Prices().of(model, context_tokens, at, "fast" * fast)
    return found and Rates(**{name: x / 1e6 for name, x in asdict(found).items()})


snapshot_version = price_list.version
