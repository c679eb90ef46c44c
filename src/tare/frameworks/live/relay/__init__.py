"""What Mode B puts before the relay: the same settings, API and retries for every framework."""

from tare.frameworks.live.relay.pins import Pins, least_temperature
from tare.frameworks.live.relay.service import Fault, PinnedRelay, Relayed, pinned_relay

__all__ = ["Fault", "PinnedRelay", "Pins", "Relayed", "least_temperature", "pinned_relay"]
