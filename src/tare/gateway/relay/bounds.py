"""The most that a request can be billed for, and the requests for which there is no such bound."""

import re
from collections.abc import Iterator

from tare.conversation import Usage
from tare.gateway.apis import ModelRequest
from tare.gateway.apis.content import as_blocks, at, string
from tare.gateway.apis.forms import Json, compact

HIDDEN_TOKENS = 1000
"""Room for the provider's own prompt about tools, which is a few hundred tokens."""
IMAGE_TOKENS = 50_000
"""A small file can hold a large picture, and OpenAI's small models count one at nearly this."""
LARGEST_CONTEXT = 1_050_000
"""The largest context of any Anthropic or OpenAI model. It bounds what tare cannot see."""
LARGEST_OUTPUT, LARGEST_PRO_OUTPUT = 128_000, 272_000
"""The bound for a request that sets no output limit. Only gpt-5-pro passes the first figure."""

_IMAGES = "image", "input_image"
_UNSEEN = "document", "input_file", "item_reference"
_CLIENT_TOOLS = re.compile(
    r"|custom|function|namespace|apply_patch|local_shell|(bash|text_editor|memory)_\d+"
)
_PROVIDER_WORK = (
    "mcp_servers",
    "container",
    "fallbacks",
    "prompt",
    "background",
    "image",
    "moderation",
)
"""Fields with which the provider runs tools, other models, or work that outlasts the request."""


def dearest_usages(request: ModelRequest) -> list[Usage]:
    """The most that a request can be billed for, both uncached and as a cache write.

    No token is shorter than a byte. Which of the two costs more depends on the prices.
    """
    body, prompt = request.json, request.prompt
    kinds = [block.get("type") for block in _blocks(body)]
    tokens = len(request.body) + HIDDEN_TOKENS + IMAGE_TOKENS * sum(x in _IMAGES for x in kinds)
    if prompt.previous_id or prompt.conversation or any(x in _UNSEEN for x in kinds):
        tokens = max(tokens, LARGEST_CONTEXT)
    largest = LARGEST_PRO_OUTPUT if "-pro" in request.model else LARGEST_OUTPUT
    output = prompt.max_output if prompt.max_output and prompt.max_output > 0 else largest
    spelt = compact(body)
    usages = [Usage(tokens, 0, 0, output)]
    if request.api != "anthropic" or '"cache_control"' in spelt:
        is_long = '"1h"' in spelt or '"12h"' in spelt
        usages.append(Usage(0, tokens, 0, output, tokens if is_long else 0))
    return usages


def provider_side_work(body: Json) -> str | None:
    """Name what in a request makes the provider do more than one model call, if anything does.

    Such work has no bound on its cost, and can reach the network from inside a sandbox.
    """
    if field := next((name for name in _PROVIDER_WORK if body.get(name)), None):
        return f"the field {field}"
    managed = body.get("context_management")
    if any("compact" in string(x.get("type")) for x in as_blocks(at(managed, "edits") or managed)):
        return "compaction on the provider's side"
    if at(body, "reasoning", "mode") not in (None, "standard"):
        return "the field reasoning.mode"
    for block in body, *_blocks(body):
        if tool := next(_provider_tools(block.get("tools") or block.get("tool")), None):
            return f"the provider's own tool {tool[:60]}"
        if _is_fetched(block):
            return "a file that the provider would fetch"
    return None


def _provider_tools(specs: object) -> Iterator[str]:
    for spec in as_blocks(specs):
        kind = string(spec.get("type"))
        is_local = (
            _CLIENT_TOOLS.fullmatch(kind)
            or kind == "tool_reference"
            or (kind == "tool_search" and spec.get("execution") == "client")
            or (kind == "shell" and at(spec, "environment", "type") == "local")
        )
        if not is_local:
            yield kind
        yield from _provider_tools(spec.get("tools"))


def _is_fetched(block: Json) -> bool:
    addresses = (string(block.get(name) or "data:") for name in ("image_url", "file_url"))
    return (
        at(block, "source", "type") in ("url", "file")
        or bool(block.get("file_id"))
        or not all(address.startswith("data:") for address in addresses)
    )


def _blocks(body: Json) -> Iterator[Json]:
    """Every message and block. A call's arguments and a tool's schema are only text."""
    left = [body.get("system"), body.get("messages"), body.get("input")]
    while left:
        value = left.pop()
        if isinstance(value, list):
            left += value
        elif isinstance(value, dict):
            yield value
            left += [value.get(name) for name in ("content", "output", "source")]
