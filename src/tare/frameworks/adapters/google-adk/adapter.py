"""Google's Agent Development Kit: an `Agent` under an `InMemoryRunner`."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from copy import deepcopy
from typing import Any

from google.adk.agents import Agent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import BaseTool
from google.genai import types

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = os.environ.get("TARE_CACHE") == "1"

Json = dict[str, Any]


def block(part: types.Part) -> Json:
    if call := part.function_call:
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}
    if result := part.function_response:
        return {
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": result.response["result"],
        }
    return {"type": "text", "text": part.text}


class AdkStub(BaseLlm):
    script: Any

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncIterator[LlmResponse]:
        roles, config = {"user": "user", "model": "assistant"}, llm_request.config
        turns = [
            {"role": roles[x.role], "content": list(map(block, x.parts))}
            for x in llm_request.contents
        ]
        # Its Anthropic client copies each schema for each request.
        schemas = [
            {
                "name": x.name,
                "description": x.description,
                "input_schema": deepcopy(x.parameters_json_schema),
            }
            for x in config.tools[0].function_declarations
        ]
        system = {"role": "system", "content": config.system_instruction}
        reply = await self.script.reply_async([system, *turns], schemas)
        call = reply.call and types.FunctionCall(
            id=reply.call.id, name=reply.call.name, args=reply.call.arguments
        )
        part = types.Part(function_call=call) if call else types.Part(text=reply.text)
        # Given no usage, it would log a warning for each reply.
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=1, candidates_token_count=1
        )
        yield LlmResponse(content=types.Content(role="model", parts=[part]), usage_metadata=usage)


class DeclaredTool(BaseTool):
    """ADK's own way to a tool with a given schema, which its MCP and OpenAPI tools take."""

    def __init__(self, tool: Any) -> None:
        super().__init__(name=tool.name, description=tool.description)
        self._function = tool.async_function
        self._declaration = types.FunctionDeclaration(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
        )

    def _get_declaration(self) -> types.FunctionDeclaration:
        return self._declaration

    async def run_async(self, *, args: Json, tool_context: Any) -> str:
        return await self._function(**args)


def stub_model(script: Any) -> BaseLlm:
    return AdkStub(model="claude-haiku-4-5", script=script)


def client_model(endpoint: Any) -> BaseLlm:
    from anthropic import AsyncAnthropic
    from google.adk.models.anthropic_llm import AnthropicLlm

    client = AsyncAnthropic(api_key=endpoint.api_key, base_url=endpoint.url)
    return AnthropicLlm(model=endpoint.model, max_tokens=endpoint.max_tokens, client=client)


def new_runner(agent: Agent) -> InMemoryRunner:
    if not USES_CACHE:
        return InMemoryRunner(agent, app_name="bench")
    from google.adk.agents.context_cache_config import ContextCacheConfig
    from google.adk.apps import App

    app = App(name="bench", root_agent=agent, context_cache_config=ContextCacheConfig())
    return InMemoryRunner(app=app)


def build_streaming(
    model: BaseLlm, tools: list[Any], on_chunk: Callable[[str], None] | None
) -> Callable[[], Awaitable[None]]:
    agent = Agent(
        name="bench", model=model, instruction=SYSTEM, tools=list(map(DeclaredTool, tools))
    )
    runner = new_runner(agent)
    config = RunConfig(streaming_mode=StreamingMode.SSE if on_chunk else StreamingMode.NONE)
    sessions, owner = runner.session_service, {"app_name": "bench", "user_id": "user"}

    async def run() -> None:
        session = await sessions.create_session(**owner)
        task = types.Content(role="user", parts=[types.Part(text=TASK)])
        async for event in runner.run_async(
            user_id="user", session_id=session.id, new_message=task, run_config=config
        ):
            if on_chunk and event.partial and event.content:
                on_chunk(event.content.parts[0].text or "")
        await sessions.delete_session(**owner, session_id=session.id)

    return run


def build(model: BaseLlm, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    return build_streaming(model, tools, None)
