"""A cache on disk of the list prices met so far. Loading the snapshot takes half a second."""

import os
import zlib
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from tare.locations import cache_folder
from tare.prices import snapshot

PricePeriods = dict[str, list[tuple[date, list[snapshot.ListedPrice]]]]
"""For each tier and model, the prices that hold from each day on."""


@cache
def snapshot_version() -> str:
    return version("genai-prices")


def look_up(model: str, at: datetime, tier: str) -> list[snapshot.ListedPrice]:
    path, key = _file(), f"{tier} {model}"
    known = _read(path)
    if key not in known:
        if (days := snapshot.changes(model)) is None:
            return list(snapshot.look_up(model, at, tier))
        starts = [datetime.combine(day, time(), UTC) for day in days]
        known[key] = [(x.date(), list(snapshot.look_up(model, x, tier))) for x in starts]
        with suppress(OSError, UnicodeEncodeError):  # a cache that is not written only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgspec.json.encode(known))
            draft.replace(path)
    return next((lines for day, lines in reversed(known[key]) if day <= at.date()), [])


@cache
def _file() -> Path:
    """Names the cache so that a new snapshot, or a new way to read it, gets a new file."""
    reader = zlib.crc32(Path(snapshot.__file__).read_bytes())
    return cache_folder() / "environments" / f"prices-{snapshot_version()}-{reader:x}.json"


@cache
def _read(path: Path) -> PricePeriods:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=PricePeriods)
    return {}
