"""Mode B's part of the frameworks result file."""

import msgspec

from tare.frameworks.dimensions import DimensionInfo

LIVE_DIMENSIONS = (
    DimensionInfo(
        FIRST_TURN := "first-turn-latency", "ms", "first turn", "Until the first call ends."
    ),
    DimensionInfo(
        PER_TURN := "per-turn-p50", "ms", "each turn", "The median time from call to call."
    ),
    DimensionInfo(
        COST := "total-cost-usd", "USD", "cost", "Of one conversation, by the provider's usage."
    ),
    DimensionInfo(
        OWN_TIME := "framework-time", "ms", "own time", "With no request at the gateway."
    ),
    DimensionInfo(
        OWN_SHARE := "framework-share", "%", "own share", "That, of the whole conversation."
    ),
)


class LiveFigures(msgspec.Struct, frozen=True, kw_only=True):
    """What the relay saw of one framework, over all its trials, failed ones included."""

    api: str
    requests: int
    usage: dict[str, int] | None
    """Tokens by kind; `input_tokens` excludes both caches. None if a reply came without."""
    token_source: str = "provider"
    enforced: tuple[str, ...] = ()
    """What the relay changed to keep the pinned settings."""
    retried: dict[str, int] = {}
    """The provider's faults that a later attempt overcame, and how often each came."""
    gateway_ms_per_request: float = 0


class LiveRun(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    served_by: tuple[str, ...] = ()
    """The models that the replies named."""
    stand_ins: tuple[str, ...] = ()
    """Those of them that are not `model`, or a dated version of it."""
    endpoint: str
    max_tokens: int
    temperature: float
    system: str
    task: str
    prices: str
    """Where the prices came from."""
    max_cost_usd: float | None
    cost_usd: float | None = 0.0
    """Of the replies that came with usage. None if a model that answered has no known price."""
    uncounted_usd: float = 0.0
    """The most that the replies which broke, or came without usage, can have cost."""
    dimensions: tuple[DimensionInfo, ...] = LIVE_DIMENSIONS
    stopped: str | None = None
    """Why the run ended before its last trial."""
