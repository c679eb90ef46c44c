import asyncio

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


agent = Agent(
    name="forecaster", model="gemini-2.5-flash", instruction="Be brief.", tools=[get_weather]
)
asyncio.run(InMemoryRunner(agent).run_debug("How is the weather in Lyon?"))
