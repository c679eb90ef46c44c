"""What both LangGraph adapters share: the models, the tools and the stream."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool


class LangChainStub(BaseChatModel):
    script: Any

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: list[Any], **options: Any) -> Runnable:
        # ChatAnthropic converts the schemas here too, with the same function.
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, **options: Any
    ) -> ChatResult:
        reply = self.script.reply(convert_to_openai_messages(messages), options.get("tools", []))
        if call := reply.call:
            calls = [{"id": call.id, "name": call.name, "args": call.arguments}]
            message = AIMessage("", tool_calls=calls)
        else:
            message = AIMessage(reply.text)
        return ChatResult(generations=[ChatGeneration(message=message)])


def stub_model(script: Any) -> BaseChatModel:
    return LangChainStub(script=script)


def client_model(endpoint: Any, **options: Any) -> BaseChatModel:
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
        **options,
    )


def as_tools(tools: list[Any]) -> list[StructuredTool]:
    return [
        StructuredTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            func=tool.function,
            coroutine=tool.async_function,
        )
        for tool in tools
    ]


def streamed(
    agent: Any, task: str, on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    async def run() -> None:
        state = {"messages": [{"role": "user", "content": task}]}
        async for message, _ in agent.astream(state, stream_mode="messages"):
            if isinstance(message, AIMessage) and (text := message.text):
                on_chunk(text)

    return run
