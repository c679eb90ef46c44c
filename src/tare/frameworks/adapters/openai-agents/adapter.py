"""The OpenAI Agents SDK: an `Agent` with function tools, run by `Runner`."""

import json
import os
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    ModelSettings,
    Runner,
    Usage,
    function_tool,
)
from agents.models.chatcmpl_converter import Converter
from openai.types.chat import ChatCompletionMessage

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
KEEPS_DEFAULTS = os.environ.get("TARE_DEFAULTS") == "1"
LIMITS: dict[str, Any] = {} if KEEPS_DEFAULTS else {"max_turns": None}


class AgentsStub(Model):
    """Converts messages and tools on every request, as `OpenAIChatCompletionsModel` does."""

    def __init__(self, script: Any) -> None:
        self.script = script

    async def get_response(
        self, system_instructions: str, input: Any, model_settings: Any, tools: list[Any], **_: Any
    ) -> Any:
        system = {"role": "system", "content": system_instructions}
        reply = await self.script.reply_async(
            [system, *Converter.items_to_messages(input)],
            [Converter.tool_to_openai(tool) for tool in tools],
        )
        if call := reply.call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            calls: Any = [{"id": call.id, "type": "function", "function": function}]
            message = ChatCompletionMessage(role="assistant", tool_calls=calls)
        else:
            message = ChatCompletionMessage(role="assistant", content=reply.text)
        output = Converter.message_to_output_items(message)
        return ModelResponse(output=output, usage=Usage(requests=1), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("Mode A does not stream")


def stub_model(script: Any) -> dict[str, Any]:
    return {"model": AgentsStub(script)}


def client_model(endpoint: Any) -> dict[str, Any]:
    from agents import OpenAIChatCompletionsModel
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=f"{endpoint.url}/v1", api_key=endpoint.api_key)
    settings = ModelSettings(max_tokens=endpoint.max_tokens, temperature=endpoint.temperature)
    return {"model": OpenAIChatCompletionsModel(endpoint.model, client), "model_settings": settings}


def new_tool(tool: Any) -> FunctionTool:
    if KEEPS_DEFAULTS:
        # Its default for a tool that raises is in this decorator, not in `FunctionTool`.
        return function_tool(tool.async_function)

    async def invoke(context: Any, arguments: str) -> Any:
        return await tool.async_function(**json.loads(arguments))

    return FunctionTool(
        tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False
    )


def new_agent(model: dict[str, Any], tools: list[Any]) -> Agent:
    return Agent(name="bench", instructions=SYSTEM, tools=list(map(new_tool, tools)), **model)


def build(model: dict[str, Any], tools: list[Any]) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def run() -> None:
        await Runner.run(agent, TASK, **LIMITS)

    return run


def build_streaming(
    model: dict[str, Any], tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def run() -> None:
        async for event in Runner.run_streamed(agent, TASK, **LIMITS).stream_events():
            if (
                event.type == "raw_response_event"
                and event.data.type == "response.output_text.delta"
            ):
                on_chunk(event.data.delta)

    return run
