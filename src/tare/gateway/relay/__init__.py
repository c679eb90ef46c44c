"""The gateway as a relay to a real model. It alone holds the key, and it keeps the budget."""

from tare.gateway.relay.budget import Budget
from tare.gateway.relay.pins import Pins, least_temperature
from tare.gateway.relay.service import Fault, Relay, Relayed, relay

__all__ = ["Budget", "Fault", "Pins", "Relay", "Relayed", "least_temperature", "relay"]
