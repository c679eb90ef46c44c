"""Google's Gemini API."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tare.conversation import Usage
from tare.gateway.apis import content, counts, unweighed
from tare.gateway.apis.content import as_blocks, at, string
from tare.gateway.apis.forms import Call, Json, Piece, PieceKind, Prompt, Reply

PATH = r"/(?P<model>[^/:]+):(?:(?P<stream>streamG)|g)enerateContent"
HISTORY = "contents"
ID_PREFIXES = "gemini-", ""
_FINISHES = {"max_tokens": "MAX_TOKENS", "refusal": "SAFETY"}


def _camel(value: object) -> Json:
    """Respell an object's keys in camel case, since Google takes them in snake case too."""
    fields: Json = value if isinstance(value, dict) else {}
    return {re.sub(r"_(.)", lambda x: x[1].upper(), name): x for name, x in fields.items()}


def read_prompt(body: Json) -> Prompt:
    body = _camel(body)
    config = _settings(body, "generationConfig", "thinkingConfig")
    choice = _settings(body, "toolConfig", "functionCallingConfig").get("functionCallingConfig", {})
    schema_name = "responseJsonSchema" if config.get("responseJsonSchema") else "responseSchema"
    schema = config.get(schema_name)
    pieces = (
        *(piece for group in as_blocks(body.get("tools")) for piece in _tools(_camel(group))),
        *content.output_format(schema),
        *(x for said in as_blocks(body.get("systemInstruction")) for x in _content(said, "system")),
        *(x for said in as_blocks(body[HISTORY]) for x in _content(said, _role(said))),
    )
    tier = content.tier(string(body.get("serviceTier")).lower())
    in_config = [schema_name, "temperature", "topP", "seed"]
    in_config += content.limits_in(config, "maxOutputTokens")
    taken = ["tools", "systemInstruction", HISTORY]
    if tier:
        taken.append("serviceTier")
    return Prompt(
        pieces,
        max_output=content.limit(config, "maxOutputTokens"),
        settings=content.settings(
            thinking=config.get("thinkingConfig"),
            n=config.get("candidateCount"),
            tool_choice=choice if at(choice, "mode") != "AUTO" else None,
        ),
        output_fields=content.fields(schema),
        tier=tier,
        unweighed=unweighed.of_request(body, *taken, *(f"generationConfig.{x}" for x in in_config)),
    )


def _settings(body: Json, name: str, inner: str) -> Json:
    """Respells a group of settings in `body`, and the group inside that."""
    if not isinstance(body.get(name), dict):
        return {}
    group = body[name] = _camel(body[name])
    if isinstance(group.get(inner), dict):
        group[inner] = _camel(group[inner])
    return group


def _content(said: Json, kind: PieceKind) -> list[Piece]:
    where = "systemInstruction" if kind == "system" else HISTORY
    has_known_role = kind == "system" or said.get("role") in ("user", "model")
    taken = ["parts", "role"] if has_known_role else ["parts"]
    rest = unweighed.of_block(where, said, *taken)
    pieces = list(_pieces(kind, said.get("parts"), f"{where}.parts"))
    return content.with_unweighed(pieces, rest + content.wrong_role(pieces, kind, where), kind)


def _role(said: Json) -> PieceKind:
    return "assistant" if said.get("role") == "model" else "user"


def _tools(group: Json) -> Iterator[Piece]:
    for name, given in group.items():
        if name == "functionDeclarations":
            for spec in map(_camel, as_blocks(given)):
                schema = spec.pop("parametersJsonSchema", None)
                yield content.tool({"input_schema": schema, **spec})
        elif given is not None:
            piece = content.tool({"type": name})
            yield content.opaque(piece, "tools", {"type": name, name: given})


def _pieces(kind: PieceKind, parts: object, where: str = "contents.parts") -> Iterator[Piece]:
    for part in map(_camel, as_blocks(parts)):
        file = _camel(part.get("inlineData"))
        if call := part.get("functionCall"):
            piece = content.call(at(call, "name"), at(call, "args"), at(call, "id"))
            taken = [f"functionCall.{name}" for name in ("name", "args", "id")]
        elif result := part.get("functionResponse"):
            said, name, call_id = (string(at(result, x)) for x in ("response", "name", "id"))
            piece = Piece("result", said, name, call_id, bool(at(result, "response", "error")))
            taken = [f"functionResponse.{name}" for name in ("response", "name", "id")]
        elif (text := content.decoded(file.get("mimeType"), file.get("data"))) is not None:
            part["inlineData"], piece, taken = file, Piece(kind, text), ["inlineData.data"]
        elif file or part.get("fileData"):
            yield content.opaque(content.media(part), where, part)
            continue
        elif "text" in part or part.keys() <= {"thought", "thoughtSignature"}:
            piece = Piece("thinking" if part.get("thought") else kind, string(part.get("text")))
            taken = ["text", "thought"]
        else:
            text = string(content.without(part, "thoughtSignature"))
            yield content.opaque(Piece(kind, text), where, part)
            continue
        yield from content.with_unweighed([piece], unweighed.of_block(where, part, *taken), kind)


def read_reply(whole: Json) -> Reply:
    blocked = at(whole, "promptFeedback", "blockReason")
    first = {"finishReason": "SAFETY"} if blocked else whole["candidates"][0]
    pieces = list(_pieces("assistant", at(first, "content", "parts")))
    calls = tuple(
        Call(x.name, content.arguments(x.text), x.call_id) for x in pieces if x.kind == "call"
    )
    given = counts.of_gemini(whole.get("usageMetadata"))
    stop = next((x for x, finish in _FINISHES.items() if finish == first["finishReason"]), "")
    return Reply(
        "".join(x.text for x in pieces if x.kind == "assistant"),
        calls,
        thinking="".join(x.text for x in pieces if x.kind == "thinking"),
        id=string(whole.get("responseId")),
        model=string(whole.get("modelVersion")).removeprefix("models/"),
        usage=given.usage() if given else None,
        miscounted=bool(given and given.disagrees()),
        tier=content.tier(at(whole, "usageMetadata", "serviceTier")),
        stop=stop or ("tool_use" if calls else "end_turn"),
    )


def assemble(events: Iterable[Json], partial: bool) -> Json:
    """Build the whole reply from a stream, whose events hold the next parts and the
    counts so far.
    """
    whole: Json = {}
    first: Json = {}
    parts: list[Any] = []
    for event in events:
        whole |= event
        for candidate in event.get("candidates") or ():
            if not candidate.get("index"):
                first |= candidate
                parts += as_blocks(at(candidate, "content", "parts"))
    if partial and first:
        first.setdefault("finishReason", "STOP")
    return {**whole, "candidates": [{**first, "content": {"parts": parts}}]}


def write_reply(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    calls = [{"functionCall": {"name": x.name, "args": x.arguments}} for x in reply.calls]
    said = {"role": "model", "parts": [{"text": reply.text}, *calls] if reply.text else calls}
    finish = _FINISHES.get(reply.stop, "STOP")
    return {
        "candidates": [{"content": said, "finishReason": finish, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": usage.context,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.total,
        },
        "modelVersion": reply.model,
        "responseId": reply.id,
    }


def write_stream(body: Json, whole: Json, texts: Sequence[str]) -> Iterator[Json | None]:
    [last] = whole["candidates"]
    for text in texts[:-1]:
        said = {"role": "model", "parts": [{"text": text}]}
        yield {**content.without(whole, "usageMetadata"), "candidates": [{"content": said}]}
        yield None
    parts = [{"text": texts[-1]} if "text" in x else x for x in last["content"]["parts"]]
    yield {**whole, "candidates": [{**last, "content": {"role": "model", "parts": parts}}]}
