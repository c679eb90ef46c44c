"""What tokens cost: the user's own prices, then the snapshot that genai-prices bundles."""

from tare.prices.cached import snapshot_version
from tare.prices.table import OWN, Price, Prices, undated

__all__ = ["OWN", "Price", "Prices", "snapshot_version", "undated"]
