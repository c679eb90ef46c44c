"""Pydantic AI: an `Agent` with function tools."""

import os
from collections.abc import AsyncIterable, Awaitable, Callable, Iterator
from typing import Any

from pydantic_ai import (
    Agent,
    ModelProfile,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    RequestUsage,
    TextPart,
    TextPartDelta,
    Tool,
    ToolCallPart,
)
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.profiles import JsonSchemaTransformer
from pydantic_ai.usage import UsageLimits

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = "TARE_CACHE" in os.environ
LIMITS = None if "TARE_DEFAULTS" in os.environ else UsageLimits(request_limit=None)

Json = dict[str, Any]


class WithoutTitles(JsonSchemaTransformer):
    """The walk over each schema that the Anthropic model's profile asks for on every request."""

    def transform(self, schema: Json) -> Json:
        schema.pop("title", None)
        schema.pop("$schema", None)
        return schema


def blocks(message: Any) -> Iterator[Json]:
    for part in message.parts:
        if part.part_kind == "tool-call":
            call = {"id": part.tool_call_id, "name": part.tool_name, "input": part.args_as_dict()}
            yield {"type": "tool_use", **call}
        elif part.part_kind == "tool-return":
            result = {"tool_use_id": part.tool_call_id, "content": part.model_response_str()}
            yield {"type": "tool_result", **result}
        else:
            yield {"type": "text", "text": part.content}


def stub_model(script: Any) -> Any:
    async def answer(history: list[Any], info: Any) -> Any:
        roles = {"request": "user", "response": "assistant"}
        messages = [{"role": roles[x.kind], "content": list(blocks(x))} for x in history]
        schemas = [
            {"name": x.name, "description": x.description, "input_schema": x.parameters_json_schema}
            for x in info.function_tools
        ]
        system = {"role": "system", "content": info.instructions}
        reply = await script.reply_async([system, *messages], schemas)
        call = reply.call
        part = ToolCallPart(call.name, call.arguments, call.id) if call else TextPart(reply.text)
        # Given no usage, FunctionModel would spend time estimating it.
        return ModelResponse([part], usage=RequestUsage(input_tokens=1, output_tokens=1))

    return FunctionModel(answer, profile=ModelProfile(json_schema_transformer=WithoutTitles))


def client_model(endpoint: Any) -> Any:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(
        endpoint.model,
        provider=AnthropicProvider(api_key=endpoint.api_key, base_url=endpoint.url),
        settings={"max_tokens": endpoint.max_tokens},
    )


def new_agent(model: Any, tools: list[Any]) -> Agent:
    given = [Tool.from_schema(x.async_function, x.name, x.description, x.parameters) for x in tools]
    if USES_CACHE:
        return Agent(model, instructions=SYSTEM, tools=given, model_settings={"cache": True})
    return Agent(model, instructions=SYSTEM, tools=given)


def build(model: Any, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def run() -> None:
        await agent.run(TASK, usage_limits=LIMITS)

    return run


def build_streaming(
    model: Any, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def hear(context: Any, events: AsyncIterable[Any]) -> None:
        async for event in events:
            if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                on_chunk(event.delta.content_delta)
            elif isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                on_chunk(event.part.content)

    async def run() -> None:
        await agent.run(TASK, usage_limits=LIMITS, event_stream_handler=hear)

    return run
