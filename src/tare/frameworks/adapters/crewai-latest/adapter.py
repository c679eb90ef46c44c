"""A CrewAI crew of one agent and one task, in the releases with native tool calls."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from crewai import LLM, Agent, BaseLLM, Crew, Task
from crewai.tools.base_tool import Tool, tool
from crewai.types.streaming import StreamChunkType
from crewai.utilities import agent_utils, pydantic_schema_utils

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
KEEPS_DEFAULTS = "TARE_DEFAULTS" in os.environ
MAX_TURNS = 10_000
LIMITS = {} if KEEPS_DEFAULTS else {"max_iter": MAX_TURNS, "max_retry_limit": 0}

if not KEEPS_DEFAULTS:
    # CrewAI ends a run at the fifth identical call, and has no setting for it.
    agent_utils.MAX_REPEATED_TOOL_CALLS = MAX_TURNS

with suppress(ImportError):  # earlier releases have no such setting
    from crewai_core.lock_store import set_lock_backend

    LOCKS: dict[str, Any] = {}
    set_lock_backend(lambda name, timeout: LOCKS.setdefault(name, threading.Lock()))


class ScriptedLLM(BaseLLM):
    script: Any = None

    def supports_function_calling(self) -> bool:
        return True

    def get_context_window_size(self) -> int:
        return 200_000

    def call(self, messages: list[Any], tools: Any = None, *arguments: Any, **options: Any) -> Any:
        reply = self.script.reply(messages, tools or [])
        if call := reply.call:
            return [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}]
        return reply.text


def stub_model(script: Any) -> BaseLLM:
    model = ScriptedLLM(model="claude-haiku-4-5")
    model.script = script
    return model


def client_model(endpoint: Any) -> BaseLLM:
    return LLM(
        model=f"anthropic/{endpoint.model}",
        base_url=endpoint.url,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
    )


def crew_tool(given: Any) -> Any:
    to_model = getattr(pydantic_schema_utils, "create_model_from_schema", None)
    if to_model is None:  # as in 1.9
        return tool(given.function)
    schema = to_model(given.parameters)
    return Tool(
        name=given.name, description=given.description, func=given.function, args_schema=schema
    )


def new_crew(model: BaseLLM, tools: list[Any], stream: bool) -> Crew:
    agent = Agent(
        role="Assistant",
        goal="Complete the task",
        backstory=SYSTEM,
        llm=model,
        tools=list(map(crew_tool, tools)),
        cache=False,
        **LIMITS,
    )
    task = Task(description=TASK, expected_output="A short answer", agent=agent)
    return Crew(agents=[agent], tasks=[task], cache=False, stream=stream)


def build(model: BaseLLM, tools: list[Any]) -> Callable[[], Any]:
    return new_crew(model, tools, stream=False).kickoff


def build_streaming(
    model: BaseLLM, tools: list[Any], on_chunk: Callable[[str], None]
) -> Callable[[], None]:
    crew = new_crew(model, tools, stream=True)

    def run() -> None:
        for chunk in crew.kickoff():
            if chunk.chunk_type is StreamChunkType.TEXT:
                on_chunk(chunk.content)

    return run
