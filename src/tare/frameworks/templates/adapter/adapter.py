"""An adapter that already runs, in Modes A and W. Replace its plain loop with your framework's."""

import json
import os
from collections.abc import Callable
from typing import Any

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]

Json = dict[str, Any]


def stub_model(script: Any) -> Any:
    """For Mode A: return your framework's model class, answering with `script.reply`."""

    def ask(messages: list[Json], schemas: list[Json]) -> Json:
        reply = script.reply(messages, schemas)
        if not (call := reply.call):
            return {"role": "assistant", "content": reply.text}
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"id": call.id, "type": "function", "function": function}]
        return {"role": "assistant", "tool_calls": calls}

    return ask


def client_model(endpoint: Any) -> Any:
    """For Modes W and B: return your framework's real client, pointed at the endpoint."""
    from urllib.request import Request, urlopen

    url = f"{endpoint.url}/v1/chat/completions"
    headers = {"authorization": f"Bearer {endpoint.api_key}", "content-type": "application/json"}

    def ask(messages: list[Json], schemas: list[Json]) -> Json:
        body = {"model": endpoint.model, "messages": messages, "tools": schemas}
        with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
            return dict(json.load(response)["choices"][0]["message"])

    return ask


def build(model: Any, tools: list[Any]) -> Callable[[], None]:
    """Build one agent. Return a callable, plain or async, that runs one fresh conversation.

    Give your framework each tool's `parameters`, as the bundled adapters do. For `--stream`, add
    `build_streaming(model, tools, on_chunk)`, whose runs call `on_chunk(text)` for each chunk.
    """
    functions = {tool.name: tool.function for tool in tools}
    schemas = [
        {
            "type": "function",
            "function": {"name": x.name, "description": x.description, "parameters": x.parameters},
        }
        for x in tools
    ]

    def run() -> None:
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": TASK}]
        while calls := (reply := model(messages, schemas)).get("tool_calls"):
            messages.append(reply)
            for call in calls:
                asked = call["function"]
                result = functions[asked["name"]](**json.loads(asked["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return run
