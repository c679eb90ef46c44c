"""The settings that every request must have, whatever its framework asked for."""

import json
import re
from dataclasses import dataclass

from tare.gateway.apis.forms import Json
from tare.gateway.relay.bounds import provider_side_work

# These would change the sampling, or the price of a token.
_REMOVED = ("top_p", "top_k", "speed", "inference_geo", "service_tier")
_FIXED_TEMPERATURE = re.compile(r"claude-[a-z]+-(4[-.][7-9]|[5-9])\b")
_LEAST_THINKING = ("disabled", "between_tools", None)
"""In the order of trying. From Claude 5 on, a request that says nothing gets thinking."""


@dataclass(frozen=True)
class Pins:
    model: str
    max_tokens: int
    temperature: float
    system: str


def least_temperature(model: str) -> float:
    """From Claude 4.7 on only the default is taken, and LangChain raises on any other."""
    return 1 if _FIXED_TEMPERATURE.search(model) else 0


class Concessions:
    """What the model has refused of the pinned settings, and is no longer asked for."""

    def __init__(self) -> None:
        self._takes_temperature = True
        self._thinking: str | None = _LEAST_THINKING[0]

    def fit(self, body: Json) -> Json:
        sent = {k: v for k, v in body.items() if self._takes_temperature or k != "temperature"}
        return sent | ({"thinking": {"type": self._thinking}} if self._thinking else {})

    def give_way(self, sent: Json, refusal: str) -> bool:
        """Whether the request is worth sending again."""
        if "temperature" in sent and "temperature" in refusal:
            self._takes_temperature = False
        elif "thinking" in sent and "thinking" in refusal and "block" not in refusal:
            self._thinking = _LEAST_THINKING[_LEAST_THINKING.index(sent["thinking"]["type"]) + 1]
        else:
            return False
        return True

    def amend(self, changes: list[str]) -> list[str]:
        """`changes`, as they stand after the model's refusals."""
        instead = {}
        if not self._takes_temperature:
            instead["temperature"] = "removed, because the model refuses one"
        if self._thinking != _LEAST_THINKING[0]:
            least = self._thinking or "the model's default"
            instead["thinking"] = f"set to {least}, because the model refuses to switch it off"
        kept = [change for change in changes if not change.startswith(tuple(instead))]
        return kept + [f"{name} {change}" for name, change in instead.items()]


def enforce(pins: Pins, asked: Json) -> tuple[Json, list[str]]:
    """A Messages request with the pinned settings, and what had to change for that.

    `Concessions.fit` adds `thinking`.
    Raises `ValueError` for a request whose cost has no upper limit.
    """
    body, changes = dict(asked), []
    if work := provider_side_work(body):
        raise ValueError(f"it holds {work}, whose cost has no limit")
    if not all(isinstance(tool, dict) for tool in body.get("tools") or ()):
        raise ValueError("its tools are malformed")
    for name in ("model", "max_tokens", "temperature"):
        pinned = getattr(pins, name)
        if body.get(name) != pinned:
            was = "not set" if body.get(name) is None else body[name]
            changes.append(f"{name} set to {pinned} (was {was})")
            body[name] = pinned
    changes += [f"{name} removed" for name in _REMOVED if body.pop(name, None) is not None]
    if "effort" in (output := body.get("output_config") or {}):
        body["output_config"] = {name: x for name, x in output.items() if name != "effort"}
        changes.append("effort removed")
    if (body.pop("thinking", None) or {}).get("type", "disabled") != "disabled":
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


def _holds(body: Json, prompt: str) -> bool:
    """Some frameworks send their system prompt as the first message."""
    return json.dumps(prompt)[1:-1] in json.dumps([body.get("system"), body["messages"][:1]])
