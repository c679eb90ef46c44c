"""LangGraph's prebuilt ReAct agent."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

if "TARE_DEFAULTS" not in os.environ:
    # The default of 1.2.1, which LangGraph reads on import. Older releases stop after 25 steps.
    os.environ["LANGGRAPH_DEFAULT_RECURSION_LIMIT"] = "10007"

import langgraph_models
from langchain_core.language_models import BaseChatModel
from langgraph.prebuilt import create_react_agent
from langgraph_models import as_tools, streamed, stub_model

__all__ = ["build", "build_streaming", "client_model", "stub_model"]

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = "TARE_CACHE" in os.environ


def client_model(endpoint: Any) -> BaseChatModel:
    if USES_CACHE:
        return langgraph_models.client_model(
            endpoint, model_kwargs={"cache_control": {"type": "ephemeral"}}
        )
    return langgraph_models.client_model(endpoint)


def build(model: BaseChatModel, tools: list[Any]) -> Callable[[], Any]:
    agent = create_react_agent(model, as_tools(tools), prompt=SYSTEM)
    return lambda: agent.invoke({"messages": [{"role": "user", "content": TASK}]})


def build_streaming(
    model: BaseChatModel, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], Awaitable[None]]:
    return streamed(create_react_agent(model, as_tools(tools), prompt=SYSTEM), TASK, on_chunk)
