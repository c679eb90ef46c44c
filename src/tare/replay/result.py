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


class Weight(msgspec.Struct, frozen=True, kw_only=True):
    """One side, summed over all runs. A request that the provider refused is not in it."""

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
    """The requests to each."""
    embedded_tokens: dict[str, int] = {}
    """By embedding model. They are in the cost, and in none of the other counts."""


class CostCause(msgspec.Struct, frozen=True):
    id: CauseId
    per_cent: float
    """Of the old cost. Positive is dearer."""
    text: str
    quotes: tuple[str, ...] = ()
    """What one request held where the cached prefix broke, and what the next held."""


class Divergence(msgspec.Struct, frozen=True):
    id: DivergenceId
    text: str
    quote: str = ""
    """From the first request that it is true of."""
    times: int = 1
    field: str = ""
    """The field of the request that changed, as `--ignore-field` takes it."""


class NotWeighed(msgspec.Struct, frozen=True):
    request: str
    """Its method and path."""
    old: int
    new: int


class ReplayResult(ResultFile, frozen=True, kw_only=True, tag="replay"):
    verdict: ReplayVerdict
    recording: str = ""
    """The file's name."""
    runs: int
    threshold: float
    """As a share: 0.05 is 5%."""
    old: Weight
    new: Weight
    change_per_cent: float | None = None
    """In cost. Null if the run diverged, or the old side cost nothing."""
    causes: tuple[CostCause, ...] = ()
    divergences: tuple[Divergence, ...] = ()
    caching_would_save_per_cent: float | None = None
    """Of the new cost. Null unless the app marks nothing for a cache that needs marks."""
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
    """If so, the verdict holds only if the replies stay as long."""
    ignored_fields: tuple[str, ...] = ()
    """Those that differed, and that `--ignore-field` excused."""

    @property
    def passed(self) -> bool:
        return self.accepted or self.verdict in ("same", "cheaper")
