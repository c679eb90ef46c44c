"""LangChain's `create_agent`, the LangGraph agent that replaces `create_react_agent`."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph_models import as_tools, client_model, streamed, stub_model

__all__ = ["build", "build_streaming", "client_model", "stub_model"]

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = "TARE_CACHE" in os.environ


def new_agent(model: BaseChatModel, tools: list[Any]) -> Any:
    if not USES_CACHE:
        return create_agent(model, as_tools(tools), system_prompt=SYSTEM)
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    return create_agent(
        model,
        as_tools(tools),
        system_prompt=SYSTEM,
        middleware=[AnthropicPromptCachingMiddleware()],
    )


def build(model: BaseChatModel, tools: list[Any]) -> Callable[[], Any]:
    agent = new_agent(model, tools)
    return lambda: agent.invoke({"messages": [{"role": "user", "content": TASK}]})


def build_streaming(
    model: BaseChatModel, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    return streamed(new_agent(model, tools), TASK, on_chunk)
