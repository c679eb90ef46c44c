"""Atomic Agents: an orchestrator whose output is one tool's input, or the final answer."""

import json
import os
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any, Literal, Union

import instructor
from atomic_agents import AgentConfig, AtomicAgent, BaseIOSchema, BaseTool, BasicChatInputSchema
from atomic_agents.context import SystemPromptGenerator
from pydantic import Field, create_model

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = os.environ.get("TARE_CACHE") == "1"


class ToolOutput(BaseIOSchema):
    """A tool's result."""

    result: str


class FinalAnswer(BaseIOSchema):
    """The answer, once no more tools are needed."""

    answer: str


def stub_model(script: Any) -> dict[str, Any]:
    async def create(system: Any, messages: list[Any], tools: list[Any], **_: Any) -> Any:
        reply = await script.reply_async([{"role": "system", "content": system}, *messages], tools)
        block = SimpleNamespace(type="tool_use", input=json.loads(reply.text))
        return SimpleNamespace(content=[block])

    # Instructor prepares and parses each request just as it does around Anthropic's client.
    how = {"mode": instructor.Mode.TOOLS, "provider": instructor.Provider.ANTHROPIC}
    patched = instructor.patch(create=create, **how)
    return {"client": instructor.AsyncInstructor(client=None, create=patched, **how)}


def client_model(endpoint: Any) -> dict[str, Any]:
    from anthropic import AsyncAnthropic

    client = AsyncAnthropic(base_url=endpoint.url, api_key=endpoint.api_key)
    model_api_parameters = {"max_tokens": endpoint.max_tokens}
    if USES_CACHE:
        model_api_parameters["cache_control"] = {"type": "ephemeral"}
    return {
        "client": instructor.from_anthropic(client),
        "model": endpoint.model,
        "model_api_parameters": model_api_parameters,
    }


def atomic_tool(given: Any) -> Any:
    fields: dict[str, Any] = {"tool": Literal[given.name], "input": str}
    schema: Any = create_model(
        given.name, __base__=BaseIOSchema, __doc__=given.description, **fields
    )

    class Tool(BaseTool[schema, ToolOutput]):
        def run(self, params: Any) -> ToolOutput:
            return ToolOutput(result=given.function(input=params.input))

    return Tool()


def build(model: dict[str, Any], tools: list[Any]) -> Callable[[], Awaitable[None]]:
    by_schema = {tool.input_schema: tool for tool in map(atomic_tool, tools)}
    action: Any = Union[*by_schema, FinalAnswer], Field(description="A tool call, or the answer.")
    step: Any = create_model("NextStep", __base__=BaseIOSchema, __doc__="What next.", action=action)
    prompt = SystemPromptGenerator(background=[SYSTEM])
    config = AgentConfig(system_prompt_generator=prompt, tool_result_role="user", **model)
    agent = AtomicAgent[BasicChatInputSchema, step](config)

    async def run() -> None:
        agent.reset_history()
        output = await agent.run_async(BasicChatInputSchema(chat_message=TASK))
        while not isinstance(output.action, FinalAnswer):
            agent.add_tool_result(by_schema[type(output.action)].run(output.action))
            output = await agent.run_async()

    return run
