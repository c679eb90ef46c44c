"""OpenAI's Chat Completions API."""

from collections.abc import Iterator

from tare.conversation import Usage
from tare.gateway.apis import content
from tare.gateway.apis.content import at, compact, listed, string
from tare.gateway.apis.forms import Json, Piece, Prompt, Reply

PATH = r"/chat/completions"
HISTORY = "messages"
ID_PREFIXES = "chatcmpl-", "call_"
_FINISHES = {"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}


def read_prompt(body: Json) -> Prompt:
    pieces = (
        *(content.tool(_function(x)) for x in listed(body.get("tools"))),
        *content.output_format(at(body, "response_format", "json_schema", "schema")),
        *(piece for said in listed(body[HISTORY]) for piece in _pieces(said)),
    )
    forced = at(body, "tool_choice", "function", "name")
    return Prompt(string(body.get("model")), pieces, string(forced))


def _pieces(said: Json) -> Iterator[Piece]:
    if said.get("role") == "tool":
        yield from content.result(said.get("content"), said.get("tool_call_id"))
        return
    yield from content.message(said)
    for call in listed(said.get("tool_calls")):
        function = _function(call)
        yield content.call(function.get("name"), function.get("arguments"), call.get("id"))


def _function(wrapped: Json) -> Json:
    return listed(wrapped.get("function") or [wrapped])[0]


def write_reply(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
    for call in reply.calls:
        function = {"name": call.name, "arguments": compact(call.arguments)}
        message.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function}
        )
    finish = _FINISHES.get(reply.stop, "stop")
    return {
        "id": reply.id,
        "object": "chat.completion",
        "created": 1,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.context,
            "completion_tokens": usage.output,
            "total_tokens": usage.total,
        },
    }


def write_stream(body: Json, whole: Json) -> Iterator[Json | str]:
    chunk = {**whole, "object": "chat.completion.chunk", "usage": None}
    [choice] = whole["choices"]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": i, **call} for i, call in enumerate(delta["tool_calls"])]
    for part, reason in (delta, None), ({}, choice["finish_reason"]):
        yield {**chunk, "choices": [{"index": 0, "delta": part, "finish_reason": reason}]}
    if at(body, "stream_options", "include_usage"):
        yield {**chunk, "choices": [], "usage": whole["usage"]}
    yield "[DONE]"
