"""AutoGen's `AssistantAgent`, in the releases where one run makes one tool call."""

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
    # An agent makes one call a run, so the team is what lifts its limit.
    runs_alone = KEEPS_DEFAULTS or model.calls == 1
    agent = AssistantAgent(
        "assistant",
        model.for_one_agent() if on_chunk else model.client,
        tools=list(map(SchemaTool, tools)),
        system_message=SYSTEM,
        model_client_stream=on_chunk is not None,
        reflect_on_tool_use=runs_alone,
    )

    async def run() -> None:
        await converse(agent, TASK, on_chunk)
        await agent.on_reset(CancellationToken())

    return run if runs_alone else as_team(agent, on_chunk)


def as_team(agent: AssistantAgent, on_chunk: OnChunk) -> Callable[[], Awaitable[None]]:
    """The single-agent team of AutoGen's tutorial, which runs the agent until it answers."""
    from autogen_agentchat.conditions import TextMessageTermination
    from autogen_agentchat.teams import RoundRobinGroupChat

    team = RoundRobinGroupChat([agent], termination_condition=TextMessageTermination(agent.name))

    async def run() -> None:
        await converse(team, TASK, on_chunk)
        await team.reset()

    return run
