"""LangGraph's prebuilt ReAct agent."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.prebuilt import create_react_agent
from langgraph_models import as_tools, client_model, streamed, stub_model

__all__ = ["build", "build_streaming", "client_model", "stub_model"]

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]


def build(model: BaseChatModel, tools: list[Any]) -> Callable[[], Any]:
    agent = create_react_agent(model, as_tools(tools), prompt=SYSTEM)
    return lambda: agent.invoke({"messages": [{"role": "user", "content": TASK}]})


def build_streaming(
    model: BaseChatModel, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    return streamed(create_react_agent(model, as_tools(tools), prompt=SYSTEM), TASK, on_chunk)
