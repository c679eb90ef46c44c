"""What a coding agent shows its model."""

from tare.hosts.interface import (
    Hook,
    HookError,
    Host,
    HostSetup,
    Instructions,
    Observation,
    Plugin,
    Server,
    StandingCost,
    ToolCall,
)

__all__ = [
    "Hook",
    "HookError",
    "Host",
    "HostSetup",
    "Instructions",
    "Observation",
    "Plugin",
    "Server",
    "StandingCost",
    "ToolCall",
]
