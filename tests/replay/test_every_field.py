"""The gate fails closed: a change at any JSON path is weighed, is free, or diverges.

What counts as free is written out here anew, so that a longer list in tare fails this test.
"""

import copy
import json
import re
from functools import cache
from random import Random

import pytest

from tare.conversation import Usage
from tare.counting import tokenizer
from tare.gateway import RawReply, Reply, read_reply, read_request
from tare.gateway.apis import FaultyRequest
from tare.prices import Prices
from tare.replay.field_differences import IgnoredFields
from tare.replay.player import PlayableReplies, Player
from tare.replay.pricing import RequestPricer
from tare.replay.steps import OriginalExchange, RequestReader
from tare.replay.verdict import judge
from tests.gateway.apis.test_dialects import BODIES
from tests.replay.posting import EXCHANGES, real_exchanges

BLOCK = r"(messages|input|contents)\.\d+(\.(content|parts|tool_calls)\.\d+)?(\.function\w+)?"
FREE = re.compile(
    r"(metadata|client_metadata|user|safety_identifier|labels|store|stream_options)(\..*)?"
    r"|(generationConfig\.)?(temperature|top_p|topP|seed)|prompt_cache_key"
    rf"|{BLOCK}\.(id|call_id|tool_call_id|tool_use_id|index|status)"
    r"|max_(completion_|output_)?tokens|generation_config(\.maxOutputTokens)?"  # none was hit
    r"|systemInstruction\.role"
)
DEFAULTS = {
    *('stream=false', "n=1", 'tool_choice="auto"', "is_error=false", "strict=false"),
    *('role="user"', 'type="function"', 'type="message"', 'type="text"', 'type="input_text"'),
    *('tool_choice={"type": "auto"}', 'arguments="{}"', 'format={"type": "text"}'),
    'text={"format": {"type": "text"}}',
    *('type="output_text"', 'ttl="5m"', 'ttl="30m"', 'responseModalities=["TEXT"]'),
    *('generationConfig={"responseModalities": ["TEXT"]}', 'generationConfig={"temperature": 0.0}'),
}  # fmt: skip
"""Leaving one of these out says the same."""
WORDS = 200
RICH = {
    "/v1/messages": {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "thinking": {"type": "enabled", "budget_tokens": 2048},
        "metadata": {"user_id": "u1"},
        "stop_sequences": ["END"],
        "tools": [
            {"name": "t", "input_schema": {"type": "object"}, "input_examples": [{"a": "b"}]},
            {"type": "web_search_20250305", "name": "web_search", "max_uses": 2},
        ],
        "messages": [
            {
                "role": "user",
                "content": [
                    {"type": "document", "title": "A", "source": {"type": "text", "data": "B"}},
                    {"type": "image", "source": {"type": "url", "url": "file:a.png"}},
                    {"type": "text", "text": "Go on with it."},
                ],
            }
        ],
    },
    "/v1/chat/completions": {
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "a", "schema": {"a": 1}},
        },
        "messages": [
            {"role": "user", "name": "ann", "content": "Go on with it."},
            {"role": "assistant", "content": "So.", "reasoning_content": "Well."},
        ],
    },
    "/responses": {"prompt": {"id": "p1", "variables": {"status": "a"}}, "store": False},
}


@cache
def pricer():
    return RequestPricer(tokenizer(), Prices())


def replayed(path, recorded, reply, changed):
    """The result, and the changed request as tare read it."""
    request, reader = read_request(path, json.dumps(recorded).encode()), RequestReader()
    original = OriginalExchange(0, reader.asked(request), RawReply(200, "", b""), reply, 1)
    ignored = IgnoredFields()
    player = Player(PlayableReplies([original], [], []), RequestReader(), len, ignored)
    player.answer(new := read_request(path, json.dumps(changed).encode()))
    divergences = list(player.divergences())
    result = judge([player.recorded_run], [player.run], divergences, pricer(), 0.05, ignored)
    return result, request.prompt, new.prompt


def places(value, path=()):
    yield path, value
    inside = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, inner in inside:
        yield from places(inner, (*path, key))


def changes(body, random):
    """For each path: what was done, where, to what value, and the body after it."""
    words = " ".join(random.choices(["shelf", "order", "parcel", "window", "river"], k=WORDS))
    for path, value in places(body):

        def edited(edit, path=path):
            holder = after = {"": copy.deepcopy(body)}
            *way, last = "", *path
            for key in way:
                holder = holder[key]
            edit(holder, last)
            return after[""]

        def put(new):
            return edited(lambda holder, key: holder.__setitem__(key, new))

        if isinstance(value, dict):
            name = f"new{random.randrange(1000)}"
            yield "grown", (*path, name), None, put({**value, name: words})
        elif isinstance(value, list):
            if value:
                yield "changed", path, value, put([*value, random.choice(value)])
        elif isinstance(value, str) or value is None:
            yield "grown", path, value, put(f"{value or ''} {words}")
        else:
            yield "changed", path, value, put(not value if isinstance(value, bool) else value + 7)
        if path:
            yield "dropped", path, value, edited(lambda holder, key: holder.pop(key))


def unaccounted(path, body, reply, seed):
    count = 0
    for how, place, value, changed in changes(body, Random(seed)):
        name, count = ".".join(map(str, place)), count + 1
        try:
            result, old, new = replayed(path, body, reply, changed)
        except FaultyRequest:  # it gets no reply
            continue
        if not result.passed or FREE.fullmatch(name):
            continue
        if place[0] == "tools" and len(place) > 1 and is_unloaded(body["tools"][place[1]], old):
            continue
        if how == "grown":
            weighed = result.new.prompt_tokens - result.old.prompt_tokens >= WORDS / 2
        else:
            marks = [[(x.cache_seconds, x.deferred) for x in side.pieces] for side in (old, new)]
            weighed = result.text_changed or marks[0] != marks[1]
            weighed |= old.implicit_mark != new.implicit_mark
        says_nothing = value in (None, [], {}, "") or f"{place[-1]}={json.dumps(value)}" in DEFAULTS
        if not (weighed or (how == "dropped" and says_nothing)):
            yield f"{how} {name}"
    assert count > 5


def is_unloaded(tool, prompt):
    """The model never reads a deferred tool that no search found."""
    return tool.get("defer_loading") and not any(
        tool["name"] in (x.name, x.text) for x in prompt.pieces if x.kind != "tool"
    )


@pytest.mark.parametrize("rich", [False, True])
@pytest.mark.parametrize("path", BODIES)
def test_a_change_at_any_path_of_a_small_request_is_accounted_for(path, rich):
    body = BODIES[path] | (RICH.get(path, {}) if rich else {})
    assert list(unaccounted(path, body, Reply("So.", usage=Usage(700, output=1)), path)) == []


@pytest.mark.slow
@pytest.mark.parametrize("file", EXCHANGES, ids=lambda path: path.stem)
def test_a_change_at_any_path_of_a_real_request_is_accounted_for(file):
    """A file's last request holds all that the earlier ones do."""
    *_, (post, raw) = real_exchanges(file)
    api = read_request(post.path, json.dumps(post.body).encode()).api
    reply = read_reply(api, raw) if raw.status == 200 else Reply("So.")
    assert list(unaccounted(post.path, post.body, reply, file.name)) == []
