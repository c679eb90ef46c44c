"""What tokens cost: the user's own prices, then the snapshot that genai-prices bundles."""

from datetime import datetime

from msgspec.structs import asdict

from tare.conversation import Rates, Request, Usage, total_cost
from tare.prices.remembered import snapshot_version
from tare.prices.table import OWN, Price, Prices

__all__ = ["OWN", "Price", "Prices", "snapshot_version"]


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
