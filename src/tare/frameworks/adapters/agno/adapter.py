"""Agno: an `Agent` with function tools."""

import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from agno.agent import Agent
from agno.models.base import Model
from agno.models.response import ModelResponse
from agno.run.agent import RunContentEvent, RunErrorEvent
from agno.run.base import RunStatus
from agno.tools import Function
from agno.utils.models.claude import format_tools_for_model

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = os.environ.get("TARE_CACHE") == "1"


@dataclass
class AgnoStub(Model):
    """Formats the tools on every request, as Agno's `Claude` does."""

    id: str = "stub"
    script: Any = None

    async def ainvoke(self, messages: list[Any], tools: list[Any], **_: Any) -> Any:
        fields = ("role", "content", "tool_calls", "tool_call_id")
        history = [{x: value for x in fields if (value := getattr(m, x))} for m in messages]
        reply = await self.script.reply_async(history, format_tools_for_model(tools))
        if call := reply.call:
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            calls = [{"id": call.id, "type": "function", "function": function}]
            return ModelResponse(role="assistant", tool_calls=calls)
        return ModelResponse(role="assistant", content=reply.text)

    def unused(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("Mode A is async and does not stream")

    invoke = invoke_stream = ainvoke_stream = unused
    _parse_provider_response = _parse_provider_response_delta = unused


def stub_model(script: Any) -> Any:
    return AgnoStub(script=script)


def client_model(endpoint: Any) -> Any:
    from agno.models.anthropic import Claude

    make = partial(Claude, cache_system_prompt=True) if USES_CACHE else Claude
    model = make(
        id=endpoint.model,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
        client_params={"base_url": endpoint.url},
    )
    if endpoint.stream:
        model.get_async_client()  # or the first request under load would build it, while timed
    return model


def new_agent(model: Any, tools: list[Any]) -> Agent:
    functions = [
        Function(
            name=tool.name,
            description=tool.description,
            parameters=tool.parameters,
            entrypoint=tool.async_function,
            skip_entrypoint_processing=True,
        )
        for tool in tools
    ]
    return Agent(model=model, instructions=SYSTEM, tools=functions)


def build(model: Any, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def run() -> None:
        output = await agent.arun(TASK)
        if output.status != RunStatus.completed:  # Agno returns its errors
            raise RuntimeError(output.content)

    return run


def build_streaming(
    model: Any, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    agent = new_agent(model, tools)

    async def run() -> None:
        async for event in agent.arun(TASK, stream=True):
            if isinstance(event, RunErrorEvent):
                raise RuntimeError(event.content)
            if isinstance(event, RunContentEvent) and event.content:
                on_chunk(event.content)

    return run
