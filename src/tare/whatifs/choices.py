"""What a user may ask with `--what-if KEY=VALUE`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tare.errors import InputError
from tare.wording import listed

COMPACT_AT, CACHE, OUTPUT_CAP, MODEL, EFFORT = (
    "compact-at",
    "cache",
    "output-cap",
    "model",
    "effort",
)
SIMULATED = COMPACT_AT, CACHE, OUTPUT_CAP, MODEL
"""The what-ifs that an audit can price. Effort changes what the model writes, so needs a trial."""
LARGEST_WINDOW = 2_000_000
"""In tokens. No model's context holds more."""

_TOKENS = re.compile(r"(?P<number>\d{1,3}(?:[,_ ]\d{3})+|\d+(?:\.\d+)?) ?(?P<unit>[km]?)", re.I)
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


class Choice(NamedTuple):
    """One `--what-if`, with its value checked."""

    key: str
    value: int | str

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


def parse_choices(texts: Sequence[str], keys: Sequence[str] = SIMULATED) -> list[Choice]:
    """Reads each `KEY=VALUE`. Raises `InputError` for a key outside `keys` or a bad value."""
    chosen: dict[str, Choice] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        key = key.lower().replace("_", "-")
        if key not in keys or not equals:
            forms = listed([f"{x}={_KEYS[x][0]}" for x in keys], "or")
            hint = " Only `tare trial` can price an effort." if key == EFFORT else ""
            raise InputError(f"--what-if {text}: give {forms}.{hint}")
        try:
            choice = Choice(key, _KEYS[key][1](value))
        except ValueError as error:
            raise InputError(f"--what-if {text}: give {error}") from None
        if chosen.setdefault(key, choice) != choice:
            raise InputError(f"--what-if has two values for {key}; they are priced together")
    return list(chosen.values())


def _tokens(least: int, most: int, example: str, text: str) -> int:
    if found := _TOKENS.fullmatch(text):
        tokens = float(re.sub("[,_ ]", "", found["number"])) * _UNITS[found["unit"].lower()]
        if least <= tokens <= most and (found["unit"] or "." not in text):
            return round(tokens)
    raise ValueError(f"a number of tokens from {least:,} to {most:,}, such as {example}")


def _one_of(values: Sequence[str], text: str) -> str:
    if text.lower() not in values:
        raise ValueError(listed(values, "or"))
    return text.lower()


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.:/@\[\]-]+", text):
        raise ValueError("a model's name, such as claude-sonnet-4-6")
    return text


_KEYS: dict[str, tuple[str, Callable[[str], int | str]]] = {
    # No coding agent's fixed prompt fits in less.
    COMPACT_AT: ("TOKENS", partial(_tokens, 20_000, LARGEST_WINDOW, "150k")),
    CACHE: ("5m|1h", partial(_one_of, ("5m", "1h"))),
    OUTPUT_CAP: ("TOKENS", partial(_tokens, 100, 1_000_000, "4000")),
    MODEL: ("NAME", _name),
    EFFORT: ("LEVEL", partial(_one_of, ("minimal", "low", "medium", "high", "xhigh", "max"))),
}
