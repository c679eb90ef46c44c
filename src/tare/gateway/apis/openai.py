"""OpenAI's Chat Completions API."""

from collections.abc import Iterable, Iterator, Sequence

from tare.conversation import Usage
from tare.gateway.apis import content, counts, unweighed
from tare.gateway.apis.content import as_blocks, at, string
from tare.gateway.apis.forms import Call, Json, Piece, Prompt, Reply, compact

PATH = r"/chat/completions"
HISTORY = "messages"
ID_PREFIXES = "chatcmpl-", "call_"
_FINISHES = {"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}


def read_prompt(body: Json) -> Prompt:
    """Read a request's prompt. It takes a Messages request too, for callers that have no path."""
    if isinstance(body.get("stop"), str):
        body = {**body, "stop": [body["stop"]]}
    schema = at(body, "response_format", "json_schema", "schema")
    pieces = (
        *content.tools(body.get("tools")),
        *content.output_format(schema),
        *content.blocks("system", body.get("system"), "system"),
        *(piece for said in content.messages(body[HISTORY]) for piece in _pieces(said)),
    )
    tier, limits = content.tier(body.get("service_tier")), ("max_completion_tokens", "max_tokens")
    taken = ["model", "stream", "tools", "system", HISTORY, "response_format.json_schema.schema"]
    taken += [*content.CACHE_OPTIONS, *content.limits_in(body, *limits)]
    if tier:
        taken.append("service_tier")
    prompt = Prompt(
        pieces,
        forced_tool=string(at(body, "tool_choice", "function", "name")),
        max_output=content.limit(body, *limits),
        settings=content.settings(
            effort=body.get("reasoning_effort"),
            n=body.get("n"),
            tool_choice=body.get("tool_choice"),
        ),
        output_fields=content.fields(schema),
        tier=tier,
        unweighed=unweighed.of_request(body, *taken),
    )
    return content.with_cache_options(prompt, body)


def _pieces(said: Json) -> list[Piece]:
    """A message's pieces. Compatible servers add `reasoning_content`, and cache marks
    on messages.
    """
    if said.get("role") == "tool":
        rest = unweighed.of_block(HISTORY, said, "role", "content", "cache_control")
        result = content.result(said.get("content"), said.get("tool_call_id"))
        pieces = content.with_unweighed(result, rest, "result")
    else:
        thought = string(said.get("reasoning_content"))
        pieces = [Piece("thinking", thought)] if thought else []
        pieces += content.message(said, "tool_calls", "reasoning_content", "cache_control")
        pieces += (x for call in as_blocks(said.get("tool_calls")) for x in _call(call))
        if said.get("role") != "assistant":
            pieces = content.with_unweighed(
                pieces, content.wrong_role(pieces, "user", HISTORY), "user"
            )
    return content.with_cache_mark(pieces, {"cache_control": said.get("cache_control")}, HISTORY)


def _call(wrapped: Json) -> list[Piece]:
    call = content.unwrapped(wrapped)
    given = "input" if call.get("type") == "custom" else "arguments"
    taken = ["name", given]
    if call.get("type") in ("function", "custom"):
        taken.append("type")
    piece = content.call(call.get("name"), call.get(given), call.get("id"))
    return content.with_unweighed(
        [piece], unweighed.of_block("messages.tool_calls", call, *taken), "call"
    )


def read_reply(whole: Json) -> Reply:
    choice, given = whole["choices"][0], counts.of_openai(whole.get("usage"))
    pieces = list(_pieces({**choice["message"], "role": "assistant"}))
    finish = choice.get("finish_reason")
    return Reply(
        "".join(x.text for x in pieces if x.kind == "assistant"),
        tuple(
            Call(x.name, content.arguments(x.text), x.call_id) for x in pieces if x.kind == "call"
        ),
        id=string(whole.get("id")),
        model=string(whole.get("model")),
        usage=given.usage() if given else None,
        miscounted=bool(given and given.disagrees()),
        stop=next((stop for stop, x in _FINISHES.items() if x == finish), "end_turn"),
        tier=content.tier(whole.get("service_tier")),
    )


def assemble(events: Iterable[Json], partial: bool) -> Json:
    """Build the whole reply from a stream. Only the first choice is kept; the usage counts all."""
    whole: Json = {}
    texts, finish = [], None
    calls: dict[int, Json] = {}
    for event in events:
        whole |= {name: value for name, value in event.items() if value}
        for choice in (x for x in event.get("choices") or () if not x.get("index")):
            finish = choice.get("finish_reason") or finish
            texts.append(at(choice, "delta", "content") or "")
            for part in at(choice, "delta", "tool_calls") or ():
                call = calls.setdefault(part.get("index", len(calls)), {"arguments": ""})
                call["id"] = part.get("id") or call.get("id")
                call["name"] = at(part, "function", "name") or call.get("name")
                call["arguments"] += at(part, "function", "arguments") or ""
    if not (finish or (partial and whole)):
        raise ValueError("the stream ended before its finish_reason")
    message = {"content": "".join(texts), "tool_calls": [*calls.values()]}
    return {**whole, "choices": [{"message": message, "finish_reason": finish}]}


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
            "prompt_tokens_details": counts.openai_details(usage),
            "completion_tokens": usage.output,
            "total_tokens": usage.total,
        },
    }


def write_stream(body: Json, whole: Json, texts: Sequence[str]) -> Iterator[Json | str | None]:
    chunk = {**whole, "object": "chat.completion.chunk", "usage": None}
    [choice] = whole["choices"]
    deltas: list[Json] = [{"content": text} for text in texts] or [{}]
    deltas[0]["role"] = "assistant"
    if calls := choice["message"].get("tool_calls"):
        deltas[-1]["tool_calls"] = [{"index": i, **call} for i, call in enumerate(calls)]
    choices = ({"index": 0, "delta": delta, "finish_reason": None} for delta in deltas)
    yield from content.in_separate_writes({**chunk, "choices": [x]} for x in choices)
    yield {
        **chunk,
        "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}],
    }
    if at(body, "stream_options", "include_usage"):
        yield {**chunk, "choices": [], "usage": whole["usage"]}
    yield "[DONE]"
