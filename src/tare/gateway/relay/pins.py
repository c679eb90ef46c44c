"""The settings that every request must have, whatever its framework asked for."""

import json
from dataclasses import dataclass

from tare.gateway.apis.forms import Json

# These would change the sampling, or the price of a token.
_REMOVED = ("top_p", "top_k", "speed", "inference_geo", "service_tier")


@dataclass(frozen=True)
class Pins:
    model: str
    max_tokens: int
    temperature: float
    system: str


def enforce(pins: Pins, asked: Json) -> tuple[Json, list[str]]:
    """A Messages request with the pinned settings, and what had to change for that.

    Raises `ValueError` for a request whose cost has no upper limit.
    """
    body, changes = dict(asked), []
    if body.get("mcp_servers") or any(map(_runs_at_provider, body.get("tools") or ())):
        raise ValueError("it offers a tool of the provider's own, whose cost has no limit")
    for name in ("model", "max_tokens", "temperature"):
        pinned = getattr(pins, name)
        if body.get(name) != pinned:
            was = "not set" if body.get(name) is None else body[name]
            changes.append(f"{name} set to {pinned} (was {was})")
            body[name] = pinned
    changes += [f"{name} removed" for name in _REMOVED if body.pop(name, None) is not None]
    if (body.get("thinking") or {}).get("type", "disabled") != "disabled":
        body["thinking"] = {"type": "disabled"}
        body.pop("context_management", None)  # its edits of thinking blocks need thinking
        changes.append("thinking switched off")
    if not _holds(body, pins.system):
        # The framework's prompt stays: it is part of the cost, and may be where the tools are.
        own = body.get("system") or []
        blocks = [{"type": "text", "text": own}] if isinstance(own, str) else own
        body["system"] = [*blocks, {"type": "text", "text": pins.system}]
        changes.append("system prompt added" + (" after the framework's own" if own else ""))
    choice = body.get("tool_choice") or {"type": "auto"}
    if body.get("tools") and choice["type"] != "none":
        # One call a turn, for every framework alike.
        body["tool_choice"] = {**choice, "disable_parallel_tool_use": True}
    return body, changes


def _runs_at_provider(tool: Json) -> bool:
    return tool.get("type") not in (None, "custom")


def _holds(body: Json, prompt: str) -> bool:
    """Some frameworks send their system prompt as the first message."""
    return json.dumps(prompt)[1:-1] in json.dumps([body.get("system"), body["messages"][:1]])
