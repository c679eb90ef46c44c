"""The floor for OpenAI's SDK: a plain tool loop on `chat.completions.create`.

tare also loads this file in the process of each framework that uses the SDK. So it imports
nothing else, and uses only what every version in those frameworks' locks has.
"""

import json
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from openai import AsyncOpenAI, OpenAI

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]

Json = dict[str, Any]
Create = Callable[..., Any]


def client_model(endpoint: Any) -> Create:
    """The async client for `build_streaming`, and the plain one for `build`."""
    kind = AsyncOpenAI if endpoint.stream else OpenAI
    client = kind(base_url=f"{endpoint.url}/v1", api_key=endpoint.api_key)
    return partial(
        client.chat.completions.create,
        model=endpoint.model,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
    )


def opening() -> list[Json]:
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": TASK}]


class Toolbox:
    def __init__(self, tools: list[Any]) -> None:
        self.functions = {tool.name: tool.function for tool in tools}
        self.schemas = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                },
            }
            for tool in tools
        ]

    def answer(self, reply: Json) -> list[Json]:
        """Run a reply's calls, and return the messages to add: none, if it made no call."""
        results = [
            {"role": "tool", "tool_call_id": call["id"], "content": self.call(**call["function"])}
            for call in reply.get("tool_calls") or ()
        ]
        return [reply, *results] if results else []

    def call(self, name: str, arguments: str) -> Any:
        return self.functions[name](**json.loads(arguments))


def build(create: Create, tools: list[Any]) -> Callable[[], None]:
    toolbox = Toolbox(tools)

    def run() -> None:
        messages = opening()
        while True:
            completion = create(messages=messages, tools=toolbox.schemas)
            added = toolbox.answer(completion.choices[0].message.to_dict())
            if not added:
                return
            messages += added

    return run


async def read_stream(chunks: Any, on_chunk: Callable[[str], None]) -> Json:
    """Raw chunks, since `completions.stream` does work that a framework need not pay for."""
    text = ""
    calls: list[Json] = []
    async for chunk in chunks:
        for choice in chunk.choices:
            if piece := choice.delta.content:
                text += piece
                on_chunk(piece)
            for call in choice.delta.tool_calls or ():
                if call.index == len(calls):
                    function = {"name": call.function.name, "arguments": ""}
                    calls.append({"id": call.id, "type": "function", "function": function})
                calls[call.index]["function"]["arguments"] += call.function.arguments or ""
    return {"role": "assistant", "content": text or None, "tool_calls": calls}


def build_streaming(
    create: Create, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    toolbox = Toolbox(tools)

    async def run() -> None:
        messages = opening()
        while True:
            chunks = await create(messages=messages, tools=toolbox.schemas, stream=True)
            added = toolbox.answer(await read_stream(chunks, on_chunk))
            if not added:
                return
            messages += added

    return run
