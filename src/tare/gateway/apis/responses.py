"""OpenAI's Responses API."""

from collections.abc import Iterable, Iterator, Sequence

from tare.conversation import Usage
from tare.gateway.apis import content, counts, unweighed
from tare.gateway.apis.content import as_blocks, at, string
from tare.gateway.apis.forms import REFERENCE, Call, Json, Piece, Prompt, Reply, compact

PATH = r"/responses"
HISTORY = ""
ID_PREFIXES = "resp_", "call_"
_STOPS = {"max_output_tokens": "max_tokens", "content_filter": "refusal"}
_CUSTOM = "custom_tool_call"
_PLAIN_ITEMS = ("reasoning", "function_call", "function_call_output", _CUSTOM, f"{_CUSTOM}_output")


def read_prompt(body: Json) -> Prompt:
    schema = at(body, "text", "format", "schema")
    pieces = (
        *_tools(body),
        *content.output_format(schema),
        *content.blocks("system", body.get("instructions"), "instructions"),
        *(piece for item in content.messages(body.get("input")) for piece in _pieces(item)),
    )
    tier = content.tier(body.get("service_tier"))
    taken = ["model", "stream", "tools", "instructions", "input", "previous_response_id"]
    taken += ["text.format.schema", *content.limits_in(body, "max_output_tokens")]
    taken += content.CACHE_OPTIONS
    if tier:
        taken.append("service_tier")
    prompt = Prompt(
        pieces,
        forced_tool=string(at(body, "tool_choice", "name")),
        max_output=content.limit(body, "max_output_tokens"),
        settings=content.settings(
            effort=at(body, "reasoning", "effort"), tool_choice=body.get("tool_choice")
        ),
        output_fields=content.fields(schema),
        tier=tier,
        previous_id=string(body.get("previous_response_id")),
        stored=True,
        conversation=string(at(body, "conversation", "id") or body.get("conversation")),
        unweighed=unweighed.of_request(body, *taken),
    )
    return content.with_cache_options(prompt, body)


def _tools(holder: Json) -> Iterator[Piece]:
    for spec in as_blocks(holder.get("tools")):
        if spec.get("type") == "namespace" and spec.get("tools"):
            yield from _grouped(spec, "tools.namespace")
        else:
            yield content.tool(spec)


def _grouped(group: Json, where: str) -> Iterator[Piece]:
    """The tools of a group. Each keeps the group's own fields, so removing one loses none."""
    rest = unweighed.of_block(where, group, "type", "tools")
    return (x for tool in _tools(group) for x in content.with_unweighed([tool], rest, "tool"))


def _pieces(item: Json) -> Iterable[Piece]:
    kind, call_id = string(item.get("type")) or "message", item.get("call_id")
    if kind == "message":
        return content.message(item, "type", where="input")
    if kind == "additional_tools":
        return _grouped(item, "input.additional_tools")
    if kind == "item_reference":  # until `ProviderStore` puts in what it stands for
        piece = Piece("assistant", "", REFERENCE, string(item.get("id")))
        return [content.opaque(piece, "input", {**item, "item": piece.call_id})]
    if kind == "reasoning":
        summary = list(content.blocks("assistant", _as_texts(item.get("summary")), "input.summary"))
        rest = tuple(field for piece in summary for field in piece.unweighed)
        pieces = [Piece("thinking", "".join(x.text for x in summary), unweighed=rest)]
        taken = ["summary"]
    elif not call_id or item.get("execution") == "server":  # the provider's own tools
        text = compact(content.without(item, "id", "status", "call_id"))
        return [content.opaque(Piece("assistant", text), "input", item)]
    elif kind.endswith("_output"):
        field = "output" if "output" in item else "tools"
        pieces = content.result(item.get(field), call_id, where=f"input.{field}")
        taken = [field]
    else:
        names = ("input",) if kind == _CUSTOM else ("arguments", "action", "operation")
        field = next((name for name in names if item.get(name)), names[0])
        given = {"input": item.get(field)} if kind == _CUSTOM else item.get(field)
        pieces = [content.call(item.get("name") or kind.removesuffix("_call"), given, call_id)]
        taken = ["name", field]
    if kind in _PLAIN_ITEMS:
        taken.append("type")
    return content.with_unweighed(pieces, unweighed.of_block("input", item, *taken), pieces[0].kind)


def _as_texts(summary: object) -> list[Json]:
    return [
        {**x, "type": "text"} if x.get("type") == "summary_text" else x for x in as_blocks(summary)
    ]


def read_reply(whole: Json) -> Reply:
    items = [(item, piece) for item in whole["output"] for piece in _pieces(item)]
    given = counts.of_openai(whole.get("usage"))
    calls = tuple(
        Call(x.name, content.arguments(x.text), x.call_id, item["type"] == _CUSTOM)
        for item, x in items
        if x.kind == "call"
    )
    stop = string(at(whole, "incomplete_details", "reason"))
    return Reply(
        "".join(x.text for item, x in items if item["type"] == "message"),
        calls,
        thinking="".join(x.text for _, x in items if x.kind == "thinking"),
        id=string(whole.get("id")),
        model=string(whole.get("model")),
        usage=given.usage() if given else None,
        miscounted=bool(given and given.disagrees()),
        stop=_STOPS.get(stop, stop) or ("tool_use" if calls else "end_turn"),
        tier=content.tier(whole.get("service_tier")),
        items={string(item.get("id")): piece for item, piece in items},
    )


def assemble(events: Iterable[Json], partial: bool) -> Json:
    """Build the whole reply from a stream. Its last event repeats it, though some servers omit the
    items.
    """
    opening: Json = {}
    items = []
    for event in events:
        match event["type"]:
            case "response.created":
                opening = event["response"]
            case "response.output_item.done":
                items.append(event["item"])
            case "response.completed" | "response.incomplete":
                return {**event["response"], "output": event["response"].get("output") or items}
            case "response.failed" | "error":
                code = string(at(event, "response", "error", "code") or event.get("code"))
                raise ValueError(f"the stream ended in {event['type']} {code}".strip())
    if partial and (opening or items):
        return {**opening, "output": items}
    raise ValueError("the stream ended before response.completed")


def write_reply(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    output: list[Json] = []
    if reply.text or not reply.calls:
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        output.append({"type": "message", "id": f"msg_{reply.id}", "role": "assistant"})
        output[0]["content"] = [text]
    for call in reply.calls:
        given = {"type": "function_call", "arguments": compact(call.arguments)}
        given = {"type": _CUSTOM, **call.arguments} if call.free_text else given
        output.append({**given, "id": f"fc_{call.id}", "call_id": call.id, "name": call.name})
    reason = next((x for x, stop in _STOPS.items() if stop == reply.stop), None)
    return {
        "id": reply.id,
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "model": reply.model,
        "output": [{**item, "status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.context,
            "input_tokens_details": counts.openai_details(usage),
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.total,
        },
    }


def write_stream(body: Json, whole: Json, texts: Sequence[str]) -> Iterator[Json | None]:
    for number, event in enumerate(_events(whole, texts)):
        yield event and {**event, "type": f"response.{event['type']}", "sequence_number": number}


def _events(whole: Json, texts: Sequence[str]) -> Iterator[Json | None]:
    opening: Json = {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "created", "response": whole | opening}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
        yield {"type": "output_item.added", "output_index": index, "item": item | empty}
        if item["type"] == "message":
            [part], place = item["content"], {**place, "content_index": 0, "logprobs": []}
            yield {"type": "content_part.added", **place, "part": {**part, "text": ""}}
            yield from content.in_separate_writes(
                {"type": "output_text.delta", **place, "delta": x} for x in texts
            )
            yield {"type": "output_text.done", **place, "text": part["text"]}
            yield {"type": "content_part.done", **place, "part": part}
        else:
            [field] = empty
            yield {"type": f"{item['type']}_{field}.delta", **place, "delta": item[field]}
            yield {"type": f"{item['type']}_{field}.done", **place, field: item[field]}
        yield {"type": "output_item.done", "output_index": index, "item": item}
    yield {"type": whole["status"], "response": whole}
