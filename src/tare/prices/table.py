"""The one table of prices."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import asdict, replace

from tare.conversation import Rates, Request
from tare.conversation.cache import HOUR
from tare.prices.cached import look_up
from tare.prices.own import read_rates

OWN = "your prices file"
"""The source that a result names for a price from `--prices`."""
US_ONLY_FACTOR = 1.1
"""Anthropic's surcharge on every kind of token that must be processed in the United States."""


def undated(model: str) -> str:
    """Takes the date off a model's name. A provider answers an alias under the dated name."""
    return re.sub(r"(-0)?[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$|-0$", "", model.lower())


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line of the table, as a result stores it."""

    model: str
    source: str
    """The seller that lists this price, or the user's file."""
    rates: Rates
    above: int = 0
    """It holds for a request with a context of more tokens than this."""
    tier: str = ""
    region: str = ""


class Prices:
    """Looks up prices, and remembers which it gave, so that a result can store them."""

    def __init__(self, own: Iterable[Price] = (), *, listed: bool = True) -> None:
        self._own, self._listed = sorted(own, key=lambda x: -x.above), listed
        self._found: dict[tuple[str, int, str, str], list[Price]] = {}
        self._without_long_write: set[str] = set()
        self._now = datetime.now(UTC)
        self._last: tuple[object, datetime, datetime, list[Price]] = (), self._now, self._now, []

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """Makes a table of the list prices, overridden by any file of `--prices`."""
        own = read_rates(Path(path)) if path else {}
        prices = cls(Price(model, OWN, x.rates) for model, x in own.items())
        prices._without_long_write = {model for model, x in own.items() if not x.has_long_write}
        return prices

    @classmethod
    def stored(cls, prices: Iterable[Price]) -> Self:
        """Makes a table of only the prices that a result stored, so its report never changes."""
        return cls(prices, listed=False)

    def rates(self, request: Request) -> Rates | None:
        # This is asked about 20 times for each request of a history, and most requests are like
        # the one before. Remembering the last answer takes about 5% off an audit's CPU time.
        time, (key, start, end, lines) = request.time or self._now, self._last
        if not (start <= time < end and key == (request.model, request.tier, request.region)):
            key = request.model, request.tier, request.region
            start = datetime.fromtimestamp(time.timestamp() // HOUR * HOUR, UTC)
            lines = self._lines(request.model, time, request.tier, request.region)
            self._last = key, start, start + timedelta(hours=1), lines
        return _rates_for(lines, request.usage.context)

    def of(
        self,
        model: str,
        context: int = 0,
        at: datetime | None = None,
        tier: str = "",
        region: str = "",
    ) -> Rates | None:
        return _rates_for(self._lines(model, at or self._now, tier, region), context)

    def _lines(self, model: str, at: datetime, tier: str, region: str) -> list[Price]:
        key = model, int(at.timestamp()) // HOUR, tier, region
        if (lines := self._found.get(key)) is None:
            lines = self._found[key] = self._look_up(*key)
        return lines

    def lists_tier(self, model: str, tier: str) -> bool:
        """Whether the tier has a price of its own. If not, `of` gives the standard one."""
        lines = self._look_up(model, int(self._now.timestamp()) // HOUR, tier, "")
        return any(line.tier == tier for line in lines)

    def underpriced_tokens(self, requests: Iterable[Request]) -> int:
        """Counts the long cache writes for which the user's file has no rate."""
        if not self._without_long_write:
            return 0
        return sum(
            x.usage.cache_write_1h
            for x in requests
            if x.usage.cache_write_1h and self._own_name(x.model) in self._without_long_write
        )

    def unused(self) -> list[str]:
        """The models of the user's file that were never asked for, and so may be misspelt."""
        asked = {self._own_name(model) for model in {key[0] for key in self._found}}
        return sorted({x.model for x in self._own if x.model.lower() not in asked})

    def used(self) -> tuple[Price, ...]:
        """Gives every price that was looked up, for a result to store."""
        lines = {line for found in self._found.values() for line in found}
        return tuple(sorted(lines, key=lambda x: (x.model, x.tier, x.region, x.above, repr(x))))

    def _own_name(self, model: str) -> str:
        """A name in the user's file holds for its dated versions too, unless they stand there."""
        name = model.lower()
        is_named = any(x.model.lower() == name for x in self._own)
        return name if is_named or not self._listed else undated(name)

    def _look_up(self, model: str, hour: int, tier: str, region: str) -> list[Price]:
        name = self._own_name(model)
        own = [x for x in self._own if x.model.lower() == name]
        if exact := [x for x in own if (x.tier, x.region) == (tier, region)]:
            return [replace(x, model=model) for x in exact]
        lines = [replace(x, model=model) for x in own if not (x.tier or x.region)]
        if not lines and self._listed:
            at = datetime.fromtimestamp(hour * HOUR, UTC)
            lines = [Price(model, *line) for line in look_up(model, at, tier)]
        if region == "us":
            return [replace(x, rates=_times(x.rates, US_ONLY_FACTOR), region=region) for x in lines]
        return lines


def _rates_for(lines: list[Price], context: int) -> Rates | None:
    for line in lines:
        if not line.above or context > line.above:
            return line.rates
    return None


def _times(rates: Rates, factor: float) -> Rates:
    return Rates(**{name: round(x * factor, 9) for name, x in asdict(rates).items()})
