"""What is left of a request once its reader has taken all that it can weigh.

A reader names the fields that it took, and everything else is kept here. So a field that tare has
never heard of is still compared in a replay, which is what makes the gate fail closed.
"""

import hashlib
from collections.abc import Iterator

from tare.gateway.apis.forms import Field, Json, compact

PRESENT = "present"
"""The value under which a block that tare cannot weigh is listed, beside its own fields."""
_SAMPLING = "temperature", "top_p", "seed"
_BOOKKEEPING = "metadata", "client_metadata", "user", "safety_identifier", "labels", "store"
FREE_IN_A_REQUEST = frozenset({*_SAMPLING, *_BOOKKEEPING, "stream_options"})
"""The fields that move neither the price nor, on average, the length of a reply."""
FREE_IN_A_BLOCK = frozenset({"id", "call_id", "tool_call_id", "tool_use_id", "index", "status"})
"""The free fields of a message or block itself. A deeper id names a file or a stored prompt."""

_DEFAULTS: dict[str, tuple[object, ...]] = {
    "background": (False,),
    "candidateCount": (1,),
    "detail": ("auto",),
    "disable_parallel_tool_use": (False,),
    "frequency_penalty": (0,),
    "inference_geo": ("global",),
    "is_error": (False,),
    "logprobs": (False,),
    "modalities": (["text"],),
    "n": (1,),
    "parallel_tool_calls": (True,),
    "presence_penalty": (0,),
    "responseMimeType": ("text/plain",),
    "responseModalities": (["TEXT"],),
    "service_tier": ("auto", "default"),
    "serviceTier": ("standard", "unspecified"),
    "speed": ("standard",),
    "strict": (False,),
    "top_logprobs": (0,),
    "truncation": ("disabled",),
    "verbosity": ("medium",),
    "caller": ({"type": "direct"},),
    "format": ({"type": "text"}, {}),
    "response_format": ({"type": "text"}, {}),
    "tool_choice": ("auto", {"type": "auto"}),
    "functionCallingConfig": ({"mode": "AUTO"}, {}),
}
"""By a field's own name: the values that say the same as leaving it out."""
_GROUPS = frozenset(
    {"reasoning", "text", "output_config", "prompt_cache_options"}
    | {"generationConfig", "thinkingConfig", "toolConfig"}
)
"""These only group settings. Any other empty object may switch something on, as web search."""
_KEPT_CHARACTERS = 80
"""A longer value, such as a picture, is kept as its opening and a digest."""


def of_request(body: Json, *taken: str) -> tuple[Field, ...]:
    """The fields of a request's body, but for the free ones and those that its reader took."""
    return _rest("", body, FREE_IN_A_REQUEST.union(taken))


def of_block(where: str, block: Json, *taken: str) -> tuple[Field, ...]:
    """The unweighed fields of a message, block or tool. A dotted name reaches into an object."""
    return _rest(where, block, FREE_IN_A_BLOCK.union(taken))


def whole(name: str, value: object) -> tuple[Field, ...]:
    """Every leaf of a value of which nothing was taken."""
    return tuple(_leaves(name, value, frozenset()))


def _rest(where: str, fields: Json, taken: frozenset[str]) -> tuple[Field, ...]:
    if fields.keys() <= taken:
        return ()
    # An empty list says nothing here. Deeper down it may, as in `allowed_tools`.
    return tuple(_inside(where, {name: x for name, x in fields.items() if x != []}, taken))


def _inside(where: str, fields: Json, taken: frozenset[str]) -> Iterator[Field]:
    for name, value in fields.items():
        if name in taken or value is None or value in _DEFAULTS.get(name, ()):
            continue
        deeper = frozenset(x.removeprefix(f"{name}.") for x in taken if x.startswith(f"{name}."))
        if value != {} or name not in _GROUPS:
            yield from _leaves(f"{where}.{name}" if where else name, value, deeper)


def _leaves(name: str, value: object, taken: frozenset[str]) -> Iterator[Field]:
    if isinstance(value, dict):
        inner = list(_inside(name, value, taken))
        is_switch = not (inner or value.keys() & taken or name.rpartition(".")[2] in _GROUPS)
        yield from [Field(name, "{}")] if is_switch else inner
    elif isinstance(value, list) and value:
        for index, each in enumerate(value):
            yield from _leaves(f"{name}[{index}]", each, frozenset())
    else:
        yield Field(name, _spelt(value))


def _spelt(value: object) -> str:
    text = compact(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(text) <= _KEPT_CHARACTERS:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"{text[: _KEPT_CHARACTERS - len(digest) - 1]}…{digest}"
