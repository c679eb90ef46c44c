"""The floor for Anthropic's SDK: a plain tool loop on `messages.create`.

tare also loads this file in the process of each framework that uses the SDK. So it imports
nothing else, and uses only what every version in those frameworks' locks has.
"""

import json
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from anthropic import Anthropic, AsyncAnthropic

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]

Json = dict[str, Any]
Create = Callable[..., Any]


def client_model(endpoint: Any) -> Create:
    """The async client for `build_streaming`, and the plain one for `build`."""
    kind = AsyncAnthropic if endpoint.stream else Anthropic
    client = kind(base_url=endpoint.url, api_key=endpoint.api_key)
    return partial(
        client.messages.create, model=endpoint.model, max_tokens=endpoint.max_tokens, system=SYSTEM
    )


class Toolbox:
    def __init__(self, tools: list[Any]) -> None:
        self.functions = {tool.name: tool.function for tool in tools}
        self.schemas = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools
        ]

    def answer(self, content: list[Json]) -> list[Json]:
        """Run a reply's calls, and return the messages to add: none, if it made no call."""
        results = [
            {
                "type": "tool_result",
                "tool_use_id": block["id"],
                "content": self.functions[block["name"]](**block["input"]),
            }
            for block in content
            if block["type"] == "tool_use"
        ]
        if not results:
            return []
        return [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


def build(create: Create, tools: list[Any]) -> Callable[[], None]:
    toolbox = Toolbox(tools)

    def run() -> None:
        messages: list[Json] = [{"role": "user", "content": TASK}]
        while True:
            reply = create(messages=messages, tools=toolbox.schemas)
            added = toolbox.answer([block.to_dict() for block in reply.content])
            if not added:
                return
            messages += added

    return run


async def read_stream(events: Any, on_chunk: Callable[[str], None]) -> list[Json]:
    """Raw events, since `messages.stream` does work that a framework need not pay for."""
    content: list[Json] = []
    arguments = ""
    async for event in events:
        if event.type == "content_block_start":
            content.append(event.content_block.to_dict())
        elif event.type == "content_block_delta" and event.delta.type == "text_delta":
            content[-1]["text"] += event.delta.text
            on_chunk(event.delta.text)
        elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
            arguments += event.delta.partial_json
        elif event.type == "content_block_stop" and arguments:
            content[-1]["input"], arguments = json.loads(arguments), ""
    return content


def build_streaming(
    create: Create, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    toolbox = Toolbox(tools)

    async def run() -> None:
        messages: list[Json] = [{"role": "user", "content": TASK}]
        while True:
            events = await create(messages=messages, tools=toolbox.schemas, stream=True)
            added = toolbox.answer(await read_stream(events, on_chunk))
            if not added:
                return
            messages += added

    return run
