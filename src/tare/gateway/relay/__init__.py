"""The one way from tare's gateway to a real provider, with an optional spending cap."""

from tare.gateway.relay.budget import Budget, OverBudget
from tare.gateway.relay.capped import AgentRun, CappedRelay, capped_relay
from tare.gateway.relay.forwarding import Outgoing, Relay, Response

__all__ = [
    "AgentRun",
    "Budget",
    "CappedRelay",
    "Outgoing",
    "OverBudget",
    "Relay",
    "Response",
    "capped_relay",
]
