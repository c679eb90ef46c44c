"""The providers' APIs, a module each. Nothing else in tare reads a request or writes a reply."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, Protocol

import httpx2
import msgspec

from tare.conversation import Usage
from tare.gateway.apis import anthropic, gemini, openai, responses
from tare.gateway.apis.content import at, string
from tare.gateway.apis.forms import Json, Prompt, RawReply, Reply, compact

Api = Literal["anthropic", "openai", "responses", "gemini"]
JSON, EVENTS = "application/json", "text/event-stream"
NOMINAL = Usage(input=1, output=1)
"""The counts of a scripted reply that gives none: so small that no client compacts."""
_ERRORS = {400: "invalid_request", 401: "authentication", 404: "not_found"}
_FREE_POSTS = re.compile(r"(/count_tokens|/responses/input_tokens|:countTokens|/cancel)/?$")


class FaultyRequest(ValueError):
    """A request that the gateway cannot read or may not pass on. The message says why."""


class Dialect(Protocol):
    """What each API's module holds."""

    PATH: str
    """A pattern for the path's end. Clients differ in what their base address holds.

    Where the path tells the model and the streaming, it has groups of those names."""
    HISTORY: str
    """The list that every request holds, if there is one."""
    ID_PREFIXES: tuple[str, str]
    """How the id of a reply begins, and how that of a call does."""

    def read_prompt(self, body: Json) -> Prompt: ...
    def read_reply(self, whole: Json, /) -> Reply: ...
    def assemble(self, events: Iterable[Json], partial: bool) -> Json:
        """The reply that a stream spells. Only a `partial` one may lack its end."""

    def write_reply(self, reply: Reply) -> Json: ...
    def write_stream(
        self, body: Json, whole: Json, texts: Sequence[str], /
    ) -> Iterator[Json | str | None]:
        """A reply's stream of events, with None after each of `texts` but the last."""


DIALECTS: dict[Api, Dialect] = {
    "anthropic": anthropic,
    "openai": openai,
    "responses": responses,
    "gemini": gemini,
}


@dataclass(frozen=True)
class ModelRequest:
    """A request for a model's reply, in any of the APIs."""

    api: Api
    path: str
    key: str = field(repr=False)
    body: bytes = field(repr=False)
    json: Json
    model: str
    stream: bool
    betas: tuple[str, ...] | None = ()
    """The values of its beta headers, sorted. None in a recording that kept no headers."""
    variable: str = ""
    """The base-URL variable that its client read, under `record` and `replay`."""

    @cached_property
    def prompt(self) -> Prompt:
        try:
            prompt = DIALECTS[self.api].read_prompt(self.json)
        except RecursionError:  # no provider takes it, but a recording may hold it
            prompt = Prompt(())
        return msgspec.structs.replace(prompt, model=self.model)

    @property
    def has_tools(self) -> bool:
        """Every API lists them under one name, so the prompt seldom needs to be read for this."""
        return bool(self.json.get("tools") or self.prompt.tools)


def api_at(path: str) -> tuple[Api, Json] | None:
    """The API that is asked for a reply at this path, and what the path itself tells."""
    found = ((api, re.search(f"{dialect.PATH}/?$", path)) for api, dialect in DIALECTS.items())
    return next(((api, match.groupdict()) for api, match in found if match), None)


def read_request(path: str, body: bytes, key: str = "") -> ModelRequest | None:
    """Read a request, or return None if no model is asked at this path. Raises `FaultyRequest`."""
    if not (found := api_at(path)):
        return None
    api, told = found
    try:
        fields = json.loads(body)  # not msgspec, which rejects lone surrogates
    except (ValueError, RecursionError) as error:
        raise FaultyRequest(f"the request is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise FaultyRequest("the request is not a JSON object")
    if (history := DIALECTS[api].HISTORY) and not isinstance(fields.get(history), list):
        raise FaultyRequest(f"the request has no list of {history}")
    told = told or fields
    model, stream = string(told.get("model")), bool(told.get("stream"))
    return ModelRequest(api, path, key, body, fields, model, stream)


def is_free(method: str, path: str) -> bool:
    """Whether it costs nothing: counting tokens, listing models, fetching what was paid for."""
    return method in ("GET", "HEAD", "OPTIONS", "DELETE") or bool(_FREE_POSTS.search(path))


def read_reply(api: Api, raw: RawReply, *, partial: bool = False) -> Reply:
    """Read a reply. An error, or a faulty or incomplete reply, raises `ValueError`.

    `partial` takes a stream as far as it came, for a client that hung up.
    """
    if raw.status != 200:
        raise ValueError(f"the status is {raw.status}")
    dialect = DIALECTS[api]
    try:
        said = _events(raw.body) if raw.content_type.startswith(EVENTS) else json.loads(raw.body)
        whole = said if isinstance(said, dict) else dialect.assemble(said, partial)
        return dialect.read_reply(whole)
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


def with_defaults(request: ModelRequest, reply: Reply) -> Reply:
    """Fill in what a script left out of a reply. The same request always gets the same ids."""
    own, call = (f"{x}{zlib.crc32(request.body):08x}" for x in DIALECTS[request.api].ID_PREFIXES)
    return replace(
        reply,
        calls=tuple(replace(x, id=x.id or f"{call}_{i}") for i, x in enumerate(reply.calls)),
        id=reply.id or own,
        model=reply.model or request.model,
        usage=reply.usage or NOMINAL,
        stop=reply.stop or ("tool_use" if reply.calls else "end_turn"),
    )


def write_reply(request: ModelRequest, reply: Reply) -> RawReply:
    """Write a reply in the request's API, as a stream if the request asked for one."""
    return RawReply(200, EVENTS if request.stream else JSON, b"".join(write_chunks(request, reply)))


def write_chunks(request: ModelRequest, reply: Reply) -> Iterator[bytes]:
    """A reply's body in chunks: one for each text of a paced stream, and otherwise just one."""
    dialect = DIALECTS[request.api]
    whole = dialect.write_reply(with_defaults(request, reply))
    if not request.stream:
        yield compact(whole).encode()
        return
    unpaced = (reply.text,) if reply.text else ()
    texts = (reply.pacing and reply.pacing.texts) or unpaced
    for is_event, events in groupby(dialect.write_stream(request.json, whole, texts), bool):
        if is_event:
            yield b"".join(map(_event, events))


def _event(event: object) -> bytes:
    name = f"event: {kind}\n" if (kind := at(event, "type")) else ""
    return f"{name}data: {string(event)}\n\n".encode()


def as_json(value: Json, status: int = 200) -> RawReply:
    return RawReply(status, JSON, compact(value).encode())


def refusal(status: int, text: str) -> RawReply:
    """An error reply in Anthropic's shape, which other APIs' clients can read too."""
    error = {"type": f"{_ERRORS.get(status, 'api')}_error", "message": text, "code": status}
    raw = as_json({"type": "error", "error": error}, status)
    return replace(raw, headers={"x-should-retry": "false"})  # the official SDKs obey it
