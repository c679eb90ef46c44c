"""The result of a replay."""

from typing import Literal

import msgspec

from tare.prices import Price
from tare.results import ResultFile

ReplayVerdict = Literal["same", "cheaper", "dearer", "diverged"]
PromptPart = Literal[
    "tools", "system-prompt", "user-messages", "tool-results", "replies", "media", "unexplained"
]
CauseId = (
    Literal["requests", "model", "service", "long-context", "history", "embeddings"]
    | Literal["cache-prefix", "tool-order", "cache"]
    | PromptPart
)
DivergenceId = Literal[
    "no-request",
    "no-match",
    "unused-reply",
    "missing-tool",
    "output-limit",
    "setting",
    "unpriced-model",
    "tool-error",
    "exit-status",
    "model",
    "unpriced-tier",
    "unknown-cache",
    "unread-request",
    "refused",
    "too-large",
]


class SideTotals(msgspec.Struct, frozen=True, kw_only=True):
    """The old or the new side, summed over all runs. Refused requests are left out."""

    requests: int
    prompt_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: float | None
    """Null if one of the models has no price."""
    parts: dict[PromptPart, int]
    """The prompt tokens, by what they are."""
    models: dict[str, int]
    """The number of requests to each model."""
    embedded_tokens: dict[str, int] = {}
    """By embedding model. They are in the cost, and in none of the other counts."""


class CostCause(msgspec.Struct, frozen=True):
    """One cause of the change in cost."""

    id: CauseId
    per_cent: float
    """Its share of the old cost. Positive is dearer."""
    text: str
    quotes: tuple[str, ...] = ()
    """What one request held where the cached prefix broke, and what the next held."""


class Divergence(msgspec.Struct, frozen=True):
    """A sign that the recorded replies no longer hold for the app as it is now."""

    id: DivergenceId
    text: str
    quote: str = ""
    """A quote from the first request that shows it."""
    times: int = 1
    field: str = ""
    """The field of the request that changed, as `--ignore-field` takes it."""


class NotWeighed(msgspec.Struct, frozen=True):
    """How often each side sent a request that tare cannot price."""

    request: str
    """Its method and path."""
    old: int
    new: int


class ScopeVerdict(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict on one test or shared fixture, as if it ran alone."""

    verdict: ReplayVerdict
    change_per_cent: float | None = None
    old_cost_usd: float | None = None
    new_cost_usd: float | None = None
    """Null if it diverged, or a model has no price."""
    causes: tuple[CostCause, ...] = ()
    divergences: tuple[Divergence, ...] = ()
    failed: bool = False
    """Whether it failed under pytest."""
    recorded: bool = False
    """`--record-missing` changed its recording. The verdict is then of what was still replayed."""


class NewlyRecorded(msgspec.Struct, frozen=True, kw_only=True):
    """What `--record-missing` did."""

    requests: int = 0
    """How many requests went to a provider."""
    spent_usd: float = 0
    """By the provider's counts, for all but the `uncounted`."""
    uncounted: int = 0
    """The requests that may have been billed, and have no counts or no price."""
    saved: int = 0
    """The requests that the recording gained."""
    dropped: int = 0
    """The requests that it lost, since the app no longer makes them."""
    dropped_usd: float = 0
    """What those had cost."""


class ReplayResult(ResultFile, frozen=True, kw_only=True, tag="replay"):
    verdict: ReplayVerdict
    recording: str = ""
    """The file's name."""
    runs: int
    threshold: float
    """As a share: 0.05 is 5%."""
    old: SideTotals
    new: SideTotals
    change_per_cent: float | None = None
    """The change in cost. Null if the run diverged, or the old side cost nothing."""
    causes: tuple[CostCause, ...] = ()
    divergences: tuple[Divergence, ...] = ()
    caching_would_save_per_cent: float | None = None
    """The share of the new cost that cache marks would save. Null unless the app sets none."""
    new_time_in_prompt: str = ""
    """A time of day that the system prompt did not hold before, with the text around it."""
    not_weighed: tuple[NotWeighed, ...] = ()
    unpriced: tuple[str, ...] = ()
    prices: tuple[Price, ...] = ()
    tokenizer: str
    against_accepted: bool = False
    """Whether the old side is a run that was accepted, and not the recording's own requests."""
    accepted: bool = False
    text_changed: bool = False
    """Whether a prompt's text changed. If so, the verdict assumes that replies stay as long."""
    ignored_fields: tuple[str, ...] = ()
    """The fields that differed, and that `--ignore-field` excused."""
    tests: dict[str, ScopeVerdict] = {}
    """Under pytest, by id: those that ran, and ask a model or did so when recorded."""
    fixtures: dict[str, ScopeVerdict] = {}
    """The same for shared fixtures, and for what else ran outside the tests."""
    flagged: tuple[str, ...] = ()
    """The tests and fixtures that are dearer, by the most first, and then those that diverged."""
    tests_not_run: int = 0
    """The recorded tests that this run left out."""
    gone_tests: tuple[str, ...] = ()
    """The recorded tests that were renamed or deleted. `--accept` drops them."""
    newly_recorded: NewlyRecorded | None = None
    """Null without `--record-missing`."""

    @property
    def passed(self) -> bool:
        return self.accepted or (self.verdict in ("same", "cheaper") and not self.flagged)
