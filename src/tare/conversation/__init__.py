"""The one record behind every figure in tokens or dollars, and the pure functions of it.

Nothing here knows a file format, an API or a saver.
"""

from tare.conversation.cost import RELATIVE_RATES, Pricing, Rates, cost, total_cost
from tare.conversation.record import (
    BYTES_A_TOKEN,
    Conversation,
    Kind,
    Part,
    Request,
    Source,
    ToolUse,
    Usage,
    requests_of,
    source,
)

__all__ = [
    "BYTES_A_TOKEN",
    "RELATIVE_RATES",
    "Conversation",
    "Kind",
    "Part",
    "Pricing",
    "Rates",
    "Request",
    "Source",
    "ToolUse",
    "Usage",
    "cost",
    "requests_of",
    "source",
    "total_cost",
]
