"""Strands Agents: an `Agent` with tools made from their specifications."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from json import dumps
from typing import Any

from strands import Agent
from strands.models import Model
from strands.tools import PythonAgentTool

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = os.environ.get("TARE_CACHE") == "1"

Json = dict[str, Any]


def block(content: Json) -> Json:
    if use := content.get("toolUse"):
        return {
            "type": "tool_use",
            "id": use["toolUseId"],
            "name": use["name"],
            "input": use["input"],
        }
    if result := content.get("toolResult"):
        blocks = list(map(block, result["content"]))
        return {"type": "tool_result", "tool_use_id": result["toolUseId"], "content": blocks}
    return {"type": "text", "text": content["text"]}


class StrandsStub(Model):
    def __init__(self, script: Any) -> None:
        self._script = script

    def update_config(self, **config: Any) -> None:
        raise NotImplementedError

    def get_config(self) -> Json:
        return {"model_id": "claude-haiku-4-5"}

    def structured_output(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError

    async def stream(
        self, messages: list[Json], tool_specs: list[Json], system_prompt: str, **options: Any
    ) -> AsyncIterator[Json]:
        turns = [{"role": x["role"], "content": list(map(block, x["content"]))} for x in messages]
        schemas = [
            {
                "name": x["name"],
                "description": x["description"],
                "input_schema": x["inputSchema"]["json"],
            }
            for x in tool_specs
        ]
        system = {"role": "system", "content": system_prompt}
        reply = await self._script.reply_async([system, *turns], schemas)
        call = reply.call
        start = {"toolUse": {"name": call.name, "toolUseId": call.id}} if call else {}
        delta = {"toolUse": {"input": dumps(call.arguments)}} if call else {"text": reply.text}
        yield {"messageStart": {"role": "assistant"}}
        yield {"contentBlockStart": {"start": start}}
        yield {"contentBlockDelta": {"delta": delta}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if call else "end_turn"}}


def stub_model(script: Any) -> Model:
    return StrandsStub(script)


def client_model(endpoint: Any) -> Model:
    from strands.models import CacheConfig
    from strands.models.anthropic import AnthropicModel

    make = partial(AnthropicModel, cache_config=CacheConfig()) if USES_CACHE else AnthropicModel
    return make(
        client_args={"api_key": endpoint.api_key, "base_url": endpoint.url},
        model_id=endpoint.model,
        max_tokens=endpoint.max_tokens,
    )


def wrapped(tool: Any) -> PythonAgentTool:
    async def call(use: Json, **state: Any) -> Json:
        text = await tool.async_function(**use["input"])
        return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"text": text}]}

    schema = {"json": tool.parameters}
    spec = {"name": tool.name, "description": tool.description, "inputSchema": schema}
    return PythonAgentTool(tool.name, spec, call)


def build_streaming(
    model: Model, tools: list[Any], on_chunk: Callable[[str], None] | None
) -> Callable[[], Awaitable[None]]:
    # The default handler prints every chunk.
    agent = Agent(
        model, tools=list(map(wrapped, tools)), system_prompt=SYSTEM, callback_handler=None
    )

    async def run() -> None:
        agent.messages = []
        if on_chunk is None:
            await agent.invoke_async(TASK)
            return
        async for event in agent.stream_async(TASK):
            if "data" in event:
                on_chunk(event["data"])

    return run


def build(model: Model, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    return build_streaming(model, tools, None)
