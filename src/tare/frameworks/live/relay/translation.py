"""For clients that speak Chat Completions, so that every framework meets the same model and API."""

import json
from itertools import groupby

from tare.gateway.apis import ModelRequest
from tare.gateway.apis.content import at
from tare.gateway.apis.forms import BY_MODEL, Json, Piece

_CHOICES = {"auto": "auto", "none": "none", "required": "any"}


def to_messages(request: ModelRequest) -> Json:
    """The Messages request that asks the same. Raises `ValueError` if there is none."""
    chat, prompt = request.json, request.prompt
    if request.api != "openai":
        raise ValueError("only Messages and Chat Completions can be relayed")
    if prompt.of("media") or at(chat, "response_format", "type") not in (None, "text"):
        raise ValueError("neither media nor a response_format can be translated")
    pieces = prompt.of("user", "assistant", "call", "result")
    said = [x for x in pieces if x.text.strip() or x.call_id]
    turns = groupby(said, lambda x: "assistant" if x.kind in BY_MODEL else "user")
    stop = chat.get("stop")
    body = {
        **{name: chat.get(name) for name in ("model", "temperature", "top_p")},
        "max_tokens": chat.get("max_completion_tokens") or chat.get("max_tokens"),
        "system": [_block(x) for x in prompt.of("system") if x.text.strip()] or None,
        "messages": [{"role": role, "content": [*map(_block, turn)]} for role, turn in turns],
        "stop_sequences": [stop] if isinstance(stop, str) else stop,
    }
    if tools := prompt.of("tool"):
        body["tools"] = [{"input_schema": {"type": "object"}} | json.loads(x.text) for x in tools]
        forced = prompt.forced_tool and {"type": "tool", "name": prompt.forced_tool}
        body["tool_choice"] = forced or {"type": _CHOICES[chat.get("tool_choice") or "auto"]}
    return {name: value for name, value in body.items() if value is not None}


def _block(x: Piece) -> Json:
    if x.kind == "call":
        return {"type": "tool_use", "id": x.call_id, "name": x.name, "input": json.loads(x.text)}
    if x.kind == "result":
        return {"type": "tool_result", "tool_use_id": x.call_id, "content": x.text}
    return {"type": "text", "text": x.text}
