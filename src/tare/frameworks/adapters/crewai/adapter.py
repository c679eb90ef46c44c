"""A CrewAI crew of one agent and one task, in the releases whose tools travel in the prompt."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from litellm.llms.custom_httpx.http_handler import HTTPHandler

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
USES_CACHE = "TARE_CACHE" in os.environ
KEEPS_DEFAULTS = "TARE_DEFAULTS" in os.environ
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
    new_llm = partial(LLM, enable_prompt_caching=True) if USES_CACHE else LLM
    return new_llm(
        model=f"anthropic/{endpoint.model}",
        base_url=endpoint.url,
        api_key=endpoint.api_key,
        max_tokens=endpoint.max_tokens,
        temperature=endpoint.temperature,
        # In the pool that LiteLLM would share, one thread can close the socket of another.
        client=HTTPHandler(),
    )


def build(model: LLM, tools: list[Any]) -> Callable[[], None]:
    def allow_the_same_call(step: Any) -> None:
        agent.tools_handler.last_used_tool = {}

    lifted = {"step_callback": allow_the_same_call, "max_iter": MAX_TURNS, "max_retry_limit": 0}
    agent = Agent(
        role="Assistant",
        goal="Complete the task",
        backstory=SYSTEM,
        llm=model,
        tools=[tool(each.function) for each in tools],
        cache=False,
        **({} if KEEPS_DEFAULTS else lifted),
    )
    task = Task(description=TASK, expected_output="A short answer", agent=agent)
    crew = Crew(agents=[agent], tasks=[task], cache=False)

    def run() -> None:
        crew.kickoff()
        task.used_tools = 0
        agent.tools_results.clear()

    return run
