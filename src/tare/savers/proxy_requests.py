"""Messages requests for a proxy, shaped and marked for the cache as Claude Code sends them."""

from collections.abc import Sequence

import msgspec

from tare.gateway import Json, Prompt, Reply, read_request

_MARK = {"cache_control": {"type": "ephemeral"}}


def prompt_of(body: Json) -> Prompt:
    request = read_request("/v1/messages", msgspec.json.encode(body))
    assert request
    return request.prompt


def request_body(model: str, name: str, tools: Sequence[str], messages: Sequence[Json]) -> Json:
    """The name keeps conversations apart for a proxy that knows them by their system prompt."""
    *earlier, last = messages
    marked = last | {"content": [*last["content"][:-1], last["content"][-1] | _MARK]}
    return {
        "model": model,
        "max_tokens": 32_000,
        "tools": [{"name": tool, "input_schema": {"type": "object"}} for tool in tools],
        "system": [text_block(f"You are the agent of conversation {name}.") | _MARK],
        "messages": [*earlier, marked],
    }


def text_block(words: str) -> Json:
    return {"type": "text", "text": words}


def reply_blocks(reply: Reply) -> list[Json]:
    uses = (
        {"type": "tool_use", "id": x.id, "name": x.name, "input": x.arguments} for x in reply.calls
    )
    return [text_block(reply.text), *uses] if reply.text else [*uses]
