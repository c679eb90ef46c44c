"""Anthropic's Messages API."""

from collections.abc import Iterable, Iterator

from tare.conversation import Usage
from tare.gateway.apis import content
from tare.gateway.apis.content import at, compact, listed, string
from tare.gateway.apis.forms import Call, Json, Prompt, Reply

PATH = r"/messages"
HISTORY = "messages"
ID_PREFIXES = "msg_", "toolu_"


def read_prompt(body: Json) -> Prompt:
    pieces = (
        *map(content.tool, listed(body.get("tools"))),
        *content.blocks("system", body.get("system")),
        *(piece for said in listed(body[HISTORY]) for piece in content.message(said)),
    )
    return Prompt(string(body.get("model")), pieces, string(at(body, "tool_choice", "name")))


def read_reply(message: Json) -> Reply:
    blocks, counts = message["content"], message.get("usage") or {}
    return Reply(
        "".join(x["text"] for x in blocks if x["type"] == "text"),
        tuple(
            Call(string(x["name"]), content.arguments(x["input"]), string(x.get("id")))
            for x in blocks
            if x["type"] == "tool_use"
        ),
        id=string(message.get("id")),
        model=string(message.get("model")),
        usage=content.usage(
            counts.get("input_tokens"),
            counts.get("cache_creation_input_tokens"),
            counts.get("cache_read_input_tokens"),
            counts.get("output_tokens"),
            at(counts, "cache_creation", "ephemeral_1h_input_tokens"),
        ),
        stop=string(message.get("stop_reason")),
    )


def assemble(events: Iterable[Json]) -> Json:
    """Pings, and kinds of event that are added later, are passed over."""
    message: Json = {}
    deltas: dict[int, list[Json]] = {}
    for event in events:
        match event["type"]:
            case "message_start":
                message = {**event["message"], "content": []}
            case "content_block_start":
                message["content"].append(event["content_block"])
            case "content_block_delta":
                deltas.setdefault(event["index"], []).append(event["delta"])
            case "content_block_stop":
                block, parts = message["content"][event["index"]], deltas.pop(event["index"], [])
                for name, source in ("text",) * 2, ("thinking",) * 2, ("input", "partial_json"):
                    block[name] = "".join(x.get(source, "") for x in parts) or block.get(name, "")
            case "message_delta":
                # These counts are totals so far, so they replace the earlier ones.
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                message |= {**event["delta"], "usage": {**(message.get("usage") or {}), **counts}}
            case "message_stop":
                return message
    raise ValueError("the stream ended before message_stop")


def write_reply(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    calls = [
        {"type": "tool_use", "id": x.id, "name": x.name, "input": x.arguments} for x in reply.calls
    ]
    return {
        "id": reply.id,
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [{"type": "text", "text": reply.text}, *calls] if reply.text else calls,
        "stop_reason": reply.stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
                "ephemeral_1h_input_tokens": usage.cache_write_1h,
            },
            "output_tokens": usage.output,
        },
    }


def write_stream(body: Json, message: Json) -> Iterator[Json | str]:
    counts = message["usage"]
    opening: Json = {"content": [], "stop_reason": None, "usage": {**counts, "output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": compact(block["input"])}
        else:
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {name: message[name] for name in ("stop_reason", "stop_sequence")}
    usage = {"output_tokens": counts["output_tokens"]}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}
