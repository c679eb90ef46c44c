import json

import litellm

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]

for model in "anthropic/claude-sonnet-4-5", "openai/gpt-4.1":
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "How is the weather in Lyon?"},
    ]
    while (said := litellm.completion(model, messages, tools=TOOLS).choices[0].message).tool_calls:
        messages.append(said)
        for call in said.tool_calls:
            weather = f"It is sunny in {json.loads(call.function.arguments)['city']}."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": weather})
    print(said.content)
