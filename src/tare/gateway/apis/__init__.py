"""The providers' APIs, a module each. Nothing else in tare reads a request or writes a reply."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Protocol

import httpx2

from tare.conversation import Usage
from tare.gateway.apis import anthropic, openai
from tare.gateway.apis.content import at, compact, string
from tare.gateway.apis.forms import Json, Prompt, RawReply, Reply

Api = Literal["anthropic", "openai"]
JSON, EVENTS = "application/json", "text/event-stream"
NOMINAL = Usage(input=1, output=1)
"""So small that no client decides to compact its conversation."""
_ERRORS = {400: "invalid_request", 401: "authentication", 404: "not_found"}


class Dialect(Protocol):
    """What each API's module holds."""

    PATH: str
    """A pattern for the path's end. Clients differ in what their base address holds."""
    HISTORY: str
    """The field that holds the conversation."""
    ID_PREFIXES: tuple[str, str]
    """Of a reply, and of a call."""

    def read_prompt(self, body: Json) -> Prompt: ...
    def write_reply(self, reply: Reply) -> Json: ...
    def write_stream(self, body: Json, whole: Json, /) -> Iterator[Json | str]: ...


DIALECTS: dict[Api, Dialect] = {"anthropic": anthropic, "openai": openai}


@dataclass(frozen=True)
class ModelRequest:
    api: Api
    path: str
    key: str = field(repr=False)
    body: bytes = field(repr=False)
    json: Json
    stream: bool

    @cached_property
    def prompt(self) -> Prompt:
        return DIALECTS[self.api].read_prompt(self.json)


def read_request(path: str, body: bytes, key: str = "") -> ModelRequest | None:
    """None if no model is asked at this path. Raises `ValueError` for a faulty body."""
    for api, dialect in DIALECTS.items():
        if re.search(f"{dialect.PATH}/?$", path):
            try:
                fields = json.loads(body)  # not msgspec, which rejects lone surrogates
            except (ValueError, RecursionError) as error:
                raise ValueError(f"the request is not JSON: {error}") from None
            if not isinstance(at(fields, dialect.HISTORY), list):
                raise ValueError(f"the request has no list of {dialect.HISTORY}")
            return ModelRequest(api, path, key, body, fields, bool(fields.get("stream")))
    return None


def read_reply(raw: RawReply) -> Reply:
    """Raises `ValueError` for one that is faulty or incomplete."""
    try:
        if raw.content_type.startswith(EVENTS):
            return anthropic.read_reply(anthropic.assemble(_events(raw.body)))
        return anthropic.read_reply(json.loads(raw.body))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"the reply is out of order or incomplete: {error!r}") from error


def _events(body: bytes) -> Iterator[Json]:
    origin = httpx2.Request("POST", "/")
    response = httpx2.Response(200, headers={"content-type": EVENTS}, content=body, request=origin)
    for sent in httpx2.EventSource(response, max_event_size=None):
        if sent.data not in ("", "[DONE]"):
            event = json.loads(sent.data)
            if error := event.get("error"):
                raise ValueError(f"the stream ended in {at(error, 'type')}: {at(error, 'message')}")
            yield event


def filled(request: ModelRequest, reply: Reply) -> Reply:
    """With what a script left out. The same request gets the same ids."""
    own, call = (f"{x}{zlib.crc32(request.body):08x}" for x in DIALECTS[request.api].ID_PREFIXES)
    return replace(
        reply,
        calls=tuple(replace(x, id=x.id or f"{call}_{i}") for i, x in enumerate(reply.calls)),
        id=reply.id or own,
        model=reply.model or string(request.json.get("model")),
        usage=reply.usage or NOMINAL,
        stop=reply.stop or ("tool_use" if reply.calls else "end_turn"),
    )


def write_reply(request: ModelRequest, reply: Reply) -> RawReply:
    """Whole, or as a stream if that is how it was asked for."""
    dialect = DIALECTS[request.api]
    whole = dialect.write_reply(filled(request, reply))
    if not request.stream:
        return as_json(whole)
    return RawReply(200, EVENTS, b"".join(map(_event, dialect.write_stream(request.json, whole))))


def _event(event: Json | str) -> bytes:
    name = f"event: {kind}\n" if (kind := at(event, "type")) else ""
    return f"{name}data: {string(event)}\n\n".encode()


def as_json(value: Json, status: int = 200) -> RawReply:
    return RawReply(status, JSON, compact(value).encode())


def refusal(status: int, text: str) -> RawReply:
    """In Anthropic's shape. The others' clients read it too: they look only inside `error`."""
    error = {"type": f"{_ERRORS.get(status, 'api')}_error", "message": text, "code": status}
    raw = as_json({"type": "error", "error": error}, status)
    return replace(raw, headers={"x-should-retry": "false"})  # the official SDKs obey it
