"""Anthropic's Messages API."""

from collections.abc import Iterable, Iterator, Sequence

from tare.conversation import Usage
from tare.conversation.reported import AnthropicCounts, is_free_refusal
from tare.gateway.apis import content, counts, unweighed
from tare.gateway.apis.content import at, string
from tare.gateway.apis.forms import Call, Json, Prompt, Reply, compact

PATH = r"/messages"
HISTORY = "messages"
ID_PREFIXES = "msg_", "toolu_"


def read_prompt(body: Json) -> Prompt:
    if format_ := body.get("output_format"):  # the older name
        body = content.without(body, "output_format")
        config = body.get("output_config") or {}
        body["output_config"] = {"format": format_, **content.as_blocks([config])[0]}
    schema = at(body, "output_config", "format", "schema")
    pieces = (
        *content.tools(body.get("tools")),
        *content.output_format(schema),
        *content.blocks("system", body.get("system"), "system"),
        *(piece for said in content.messages(body[HISTORY]) for piece in content.message(said)),
    )
    tier = content.tier(body.get("speed"))
    region = "us" if body.get("inference_geo") == "us" else ""
    in_thread = at(body, "thread", "type") in ("create", "continue")
    taken = ["model", "stream", "tools", "system", HISTORY, "cache_control"]
    taken += ["output_config.format.schema", *content.limits_in(body, "max_tokens")]
    if tier:
        taken.append("speed")
    if region:
        taken.append("inference_geo")
    if in_thread:
        taken += ["thread.type", "thread.previous_message_id"]
    return Prompt(
        tuple(content.with_cache_mark(pieces, {"cache_control": body.get("cache_control")})),
        forced_tool=string(at(body, "tool_choice", "name")),
        max_output=content.limit(body, "max_tokens"),
        settings=content.settings(
            thinking=body.get("thinking"),
            effort=at(body, "output_config", "effort"),
            tool_choice=body.get("tool_choice"),
        ),
        output_fields=content.fields(schema),
        previous_id=string(at(body, "thread", "previous_message_id")),
        stored=in_thread,
        tier=tier,
        region=region,
        unweighed=unweighed.of_request(body, *taken),
    )


def read_reply(message: Json) -> Reply:
    blocks, given = message["content"], counts.of_anthropic(message.get("usage"))
    stop, found = string(message.get("stop_reason")), given or AnthropicCounts()
    return Reply(
        "".join(x["text"] for x in blocks if x["type"] == "text"),
        tuple(
            Call(string(x["name"]), content.arguments(x["input"]), string(x.get("id")))
            for x in blocks
            if x["type"] == "tool_use"
        ),
        thinking="".join(x["thinking"] for x in blocks if x["type"] == "thinking"),
        id=string(message.get("id")),
        model=string(message.get("model")),
        usage=given.usage() if given else None,
        stop=stop,
        tier=found.tier(),
        region=found.region(),
        iterations=found.iterations or [],
        billed=not is_free_refusal(stop, at(message, "stop_details", "category"), found.usage()),
        miscounted=found.disagrees(),
    )


def assemble(events: Iterable[Json], partial: bool) -> Json:
    """Build the whole reply from a stream. Pings and unknown kinds of event are passed over."""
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
                _join(message["content"][event["index"]], deltas.pop(event["index"], []))
            case "message_delta":
                # These counts are totals so far, so they replace the earlier ones.
                so_far = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                message |= {**event["delta"], "usage": {**(message.get("usage") or {}), **so_far}}
            case "message_stop":
                return message
    if not partial:
        raise ValueError("the stream ended before message_stop")
    for index, parts in deltas.items():
        _join(message["content"][index], parts)
    return message


def _join(block: Json, deltas: list[Json]) -> None:
    for name, source in ("text", "text"), ("thinking", "thinking"), ("input", "partial_json"):
        block[name] = "".join(x.get(source, "") for x in deltas) or block.get(name, "")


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


def write_stream(body: Json, message: Json, texts: Sequence[str]) -> Iterator[Json | None]:
    final = message["usage"]
    opening: Json = {"content": [], "stop_reason": None, "usage": {**final, "output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": compact(block["input"])}]
        else:
            start = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": x} for x in texts]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        event = {"type": "content_block_delta", "index": index}
        yield from content.in_separate_writes({**event, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {name: message[name] for name in ("stop_reason", "stop_sequence")}
    usage = {"output_tokens": final["output_tokens"]}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}
