"""The result of comparing two recordings."""

from typing import Literal

import msgspec

from tare.prices import Price
from tare.results import ResultFile

BilledCauseId = Literal["tests", "requests", "prompt", "output", "cache", "prices", "embeddings"]


class Billed(msgspec.Struct, frozen=True, kw_only=True):
    """What one recording cost, by the provider's own counts."""

    requests: int
    prompt_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    embedded_tokens: int
    cost_usd: float | None
    """Null if a model has no price, or no request has counts."""
    uncounted: int
    """The requests that may have been billed, and are in none of these figures."""
    models: dict[str, int]
    """The number of requests to each model."""


class BilledCause(msgspec.Struct, frozen=True):
    """One cause of the change in cost between two recordings."""

    id: BilledCauseId
    per_cent: float
    """Its share of the old cost. Positive is dearer, and the causes add up to the change."""
    text: str


class BilledChange(msgspec.Struct, frozen=True, kw_only=True):
    """The change in one test or shared fixture. A side is null if that recording lacks it."""

    old: Billed | None
    new: Billed | None
    change_per_cent: float | None = None
    causes: tuple[BilledCause, ...] = ()


class RecordingComparison(ResultFile, frozen=True, kw_only=True, tag="recording-comparison"):
    old_recording: str
    new_recording: str
    old: Billed
    new: Billed
    change_per_cent: float | None = None
    """Null unless both costs are known."""
    causes: tuple[BilledCause, ...] = ()
    changed_settings: tuple[str, ...] = ()
    """Such as `effort: low → high`."""
    tests: dict[str, BilledChange] = {}
    fixtures: dict[str, BilledChange] = {}
    warnings: tuple[str, ...] = ()
    """Why a side may not be a whole run."""
    unpriced: tuple[str, ...] = ()
    prices: tuple[Price, ...] = ()
