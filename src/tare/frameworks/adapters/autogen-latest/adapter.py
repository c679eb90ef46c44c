"""AutoGen's `AssistantAgent`, in the releases where it has a tool loop of its own."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_core import CancellationToken
from autogen_models import Model, OnChunk, SchemaTool, client_model, converse, stub_model

__all__ = ["build", "build_streaming", "client_model", "stub_model"]

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
KEEPS_DEFAULTS = "TARE_DEFAULTS" in os.environ


def build(model: Model, tools: list[Any]) -> Callable[[], Awaitable[None]]:
    return build_streaming(model, tools, None)


def build_streaming(
    model: Model, tools: list[Any], on_chunk: OnChunk
) -> Callable[[], Awaitable[None]]:
    limits = {} if KEEPS_DEFAULTS else {"max_tool_iterations": model.calls}
    agent = AssistantAgent(
        "assistant",
        model.for_one_agent() if on_chunk else model.client,
        tools=list(map(SchemaTool, tools)),
        system_message=SYSTEM,
        model_client_stream=on_chunk is not None,
        reflect_on_tool_use=True,
        **limits,
    )

    async def run() -> None:
        await converse(agent, TASK, on_chunk)
        await agent.on_reset(CancellationToken())

    return run
