from agents import Agent, Runner, function_tool


@function_tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


agent = Agent(name="Forecaster", instructions="Be brief.", tools=[get_weather])
print(Runner.run_sync(agent, "How is the weather in Lyon?").final_output)
