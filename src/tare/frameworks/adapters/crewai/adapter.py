"""A CrewAI crew of one agent and one task, in the releases whose tools travel in the prompt."""

import os
from collections.abc import Callable
from typing import Any

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
MAX_TURNS = 10_000


class TextLLM(LLM):
    def __init__(self, script: Any) -> None:
        # CrewAI asks litellm what a model of this name supports.
        super().__init__(model="anthropic/claude-haiku-4-5")
        self.script = script

    def call(self, messages: list[Any], *arguments: Any, **options: Any) -> str:
        return str(self.script.reply(messages, []).text)


def stub_model(script: Any) -> LLM:
    return TextLLM(script)


def client_model(endpoint: Any) -> LLM:
    return LLM(
        model=f"anthropic/{endpoint.model}",
        base_url=endpoint.url,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
    )


def build(model: LLM, tools: list[Any]) -> Callable[[], None]:
    def allow_the_same_call(step: Any) -> None:
        agent.tools_handler.last_used_tool = {}

    agent = Agent(
        role="Assistant",
        goal="Complete the task",
        backstory=SYSTEM,
        llm=model,
        tools=[tool(each.function) for each in tools],
        cache=False,
        step_callback=allow_the_same_call,
        max_iter=MAX_TURNS,
        max_retry_limit=0,
    )
    task = Task(description=TASK, expected_output="A short answer", agent=agent)
    crew = Crew(agents=[agent], tasks=[task], cache=False)

    def run() -> None:
        crew.kickoff()
        task.used_tools = 0
        agent.tools_results.clear()

    return run
