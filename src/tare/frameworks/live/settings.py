"""What the user chooses for Mode B, and what the model is asked to do."""

from dataclasses import dataclass, field

from tare.errors import InputError
from tare.frameworks.workload import INPUT, MAX_TOKENS, MODEL, TOOL
from tare.gateway.relay import Budget
from tare.prices import Prices
from tare.provider import find_provider

MOST_TOKENS = 8192
"""Above this, Anthropic's SDKs refuse an unstreamed request to some models."""


@dataclass(frozen=True)
class LiveSettings:
    model: str = MODEL
    endpoint: str | None = None
    """By default ANTHROPIC_BASE_URL, or else Anthropic's API."""
    max_cost: float = 1.0
    """Dollars, for the whole run. `math.inf` lifts the limit."""
    prices: Prices = field(default_factory=Prices)
    max_tokens: int = MAX_TOKENS

    def __post_init__(self) -> None:
        """Refuse a faulty setting now, and not after the other modes have run."""
        if not 1 <= self.max_tokens <= MOST_TOKENS:
            raise InputError(f"--max-tokens must be from 1 to {MOST_TOKENS}, not {self.max_tokens}")
        Budget(self.model, self.max_cost, self.prices)
        find_provider(self.endpoint)


def task(turns: int) -> str:
    """The inputs are numbered because a model loses count of identical calls."""
    calls = (
        f"{turns} times, one call a turn, with the inputs {INPUT}-1 to {INPUT}-{turns} in order"
        if turns > 1
        else f"1 time, with the input {INPUT}-1"
    )
    # A call alone takes most of the 64 tokens.
    return f"Call {TOOL} exactly {calls}. Write no text before a call. Then answer: done."
