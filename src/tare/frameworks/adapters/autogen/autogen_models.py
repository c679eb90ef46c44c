"""What both AutoGen adapters share. A model knows how many calls its conversations have."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from autogen_agentchat.messages import ModelClientStreamingChunkEvent
from autogen_core import CancellationToken, FunctionCall
from autogen_core.models import (
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    RequestUsage,
)
from autogen_core.tools import BaseTool, Tool
from pydantic import RootModel

MODEL_INFO = {
    "family": "unknown",
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
    "vision": True,
}
NO_USAGE = RequestUsage(prompt_tokens=0, completion_tokens=0)
ROLES = {"SystemMessage": "system", "UserMessage": "user", "AssistantMessage": "assistant"}

Arguments = RootModel[dict[str, Any]]
OnChunk = Callable[[str], None] | None


class SchemaTool(BaseTool[Arguments, str]):
    """`FunctionTool` would derive the schema again on every request."""

    def __init__(self, tool: Any) -> None:
        super().__init__(Arguments, str, tool.name, tool.description)
        self._tool = tool

    @property
    def schema(self) -> Any:
        parameters = self._tool.parameters
        return {"name": self.name, "description": self.description, "parameters": parameters}

    async def run(self, args: Arguments, cancellation_token: CancellationToken) -> Any:
        return await self._tool.async_function(**args.root)


async def converse(runner: Any, task: str, on_chunk: OnChunk) -> None:
    """One run of an agent or a team."""
    if on_chunk is None:
        await runner.run(task=task)
        return
    async for event in runner.run_stream(task=task):
        if isinstance(event, ModelClientStreamingChunkEvent):
            on_chunk(event.content)


class Model(NamedTuple):
    client: ChatCompletionClient
    calls: int

    def for_one_agent(self) -> ChatCompletionClient:
        """A shallow copy of the client, which shares the SDK's client and its connections.

        A closing request repeats the tools that its client sent last, so on one client it could
        carry another agent's. `copy.copy` would not do: it makes a new client of the SDK.
        """
        client = object.__new__(type(self.client))
        vars(client).update(vars(self.client))
        return client


def as_json(message: LLMMessage) -> dict[str, Any]:
    content = message.content
    if isinstance(content, str):
        return {"role": ROLES[message.type], "content": content}
    if isinstance(message, FunctionExecutionResultMessage):
        results = [
            {"type": "tool_result", "tool_use_id": result.call_id, "content": result.content}
            for result in content
        ]
        return {"role": "user", "content": results}
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in content
    ]
    return {"role": "assistant", "content": calls}


class ScriptedClient(ChatCompletionClient):
    model_info = capabilities = MODEL_INFO

    def __init__(self, script: Any) -> None:
        self.script = script
        self.schemas: list[Any] = []

    async def create(
        self, messages: Sequence[LLMMessage], *, tools: Sequence[Any] = (), **options: Any
    ) -> CreateResult:
        # Like the Anthropic client, it reads the schemas on each request that has tools,
        # and sends the last ones again on a request that has none.
        if tools:
            self.schemas = [tool.schema if isinstance(tool, Tool) else tool for tool in tools]
        reply = await self.script.reply_async([as_json(x) for x in messages], self.schemas)
        content, reason = reply.text, "stop"
        if call := reply.call:
            content = [FunctionCall(call.id, json.dumps(call.arguments), call.name)]
            reason = "function_calls"
        return CreateResult(content=content, finish_reason=reason, usage=NO_USAGE, cached=False)

    def unused(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError("the scripted client only has create()")

    create_stream = close = actual_usage = total_usage = count_tokens = remaining_tokens = unused


def stub_model(script: Any) -> Model:
    return Model(ScriptedClient(script), script.calls)


def client_model(endpoint: Any) -> Model:
    from autogen_ext.models.anthropic import AnthropicChatCompletionClient

    client = AnthropicChatCompletionClient(
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
        model_info=MODEL_INFO,
    )
    return Model(client, endpoint.calls)
