"""Microsoft Agent Framework: an `Agent` with function tools."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from agent_framework import (
    Agent,
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    FunctionTool,
    Message,
)
from agent_framework.observability import ChatTelemetryLayer

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = os.environ.get("TARE_CACHE") == "1"
KEEPS_DEFAULTS = os.environ.get("TARE_DEFAULTS") == "1"

Json = dict[str, Any]
Client = tuple[Any, Json]
"""A chat client, and the options of its requests."""


def block(content: Content) -> Json:
    if content.type == "function_call":
        call = {"id": content.call_id, "name": content.name, "input": content.parse_arguments()}
        return {"type": "tool_use", **call}
    if content.type == "function_result":
        return {"type": "tool_result", "tool_use_id": content.call_id, "content": content.result}
    return {"type": "text", "text": content.text}


class LayeredStub(FunctionInvocationLayer, ChatMiddlewareLayer, ChatTelemetryLayer, BaseChatClient):
    """With the layers that its Anthropic client has."""

    script: Any

    async def _inner_get_response(self, *, messages: list[Message], options: Json, **_: Any) -> Any:
        turns = [
            {
                "role": "user" if x.role == "tool" else x.role,
                "content": list(map(block, x.contents)),
            }
            for x in messages
        ]
        schemas = [
            {"name": x.name, "description": x.description, "input_schema": x.parameters()}
            for x in options["tools"]
        ]
        system = {"role": "system", "content": options["instructions"]}
        reply = await self.script.reply_async([system, *turns], schemas)
        if call := reply.call:
            content = Content.from_function_call(call.id, call.name, arguments=call.arguments)
        else:
            content = Content.from_text(reply.text)
        return ChatResponse(messages=[Message("assistant", [content])])


def stub_model(script: Any) -> Client:
    client = LayeredStub(function_invocation_configuration={"max_iterations": script.calls + 1})
    client.script = script
    return client, {}


def client_model(endpoint: Any) -> Client:
    from agent_framework.anthropic import AnthropicClient

    limits = None if KEEPS_DEFAULTS else {"max_iterations": endpoint.calls + 1}
    client = AnthropicClient(
        api_key=endpoint.api_key,
        model=endpoint.model,
        base_url=endpoint.url,
        function_invocation_configuration=limits,
    )
    return client, {"max_tokens": endpoint.max_tokens}


def agent_of(model: Client, tools: list[Any]) -> Agent:
    client, options = model
    functions = [
        FunctionTool(
            name=x.name, description=x.description, func=x.async_function, input_model=x.parameters
        )
        for x in tools
    ]
    instructions: Any = SYSTEM
    if USES_CACHE:
        instructions = [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}]
    return Agent(client, instructions, tools=functions, default_options=options)


def build(model: Client, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    agent = agent_of(model, tools)

    async def run() -> None:
        await agent.run(TASK)

    return run


def build_streaming(
    model: Client, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    agent = agent_of(model, tools)

    async def run() -> None:
        async for update in agent.run(TASK, stream=True):
            on_chunk(update.text)

    return run
