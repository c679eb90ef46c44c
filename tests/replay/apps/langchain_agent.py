from langchain.agents import create_agent


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return f"It is sunny in {city}."


agent = create_agent("anthropic:claude-sonnet-4-5", [get_weather], system_prompt="Be brief.")
state = agent.invoke({"messages": [{"role": "user", "content": "How is the weather in Lyon?"}]})
print(state["messages"][-1].text)
