"""The Python floor: a plain loop over Anthropic's message format."""

import json
import os
from collections.abc import Callable
from typing import Any

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]

Json = dict[str, Any]
Ask = Callable[[list[Json], list[Json]], list[Json]]


def stub_model(script: Any) -> Ask:
    def ask(messages: list[Json], schemas: list[Json]) -> list[Json]:
        reply = script.reply([{"role": "system", "content": SYSTEM}, *messages], schemas)
        if call := reply.call:
            return [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}]
        return [{"type": "text", "text": reply.text}]

    return ask


def client_model(endpoint: Any) -> Ask:
    from http.client import HTTPConnection

    connection = HTTPConnection(endpoint.url.removeprefix("http://"))
    headers = {
        "content-type": "application/json",
        "anthropic-version": "2023-06-01",
        "x-api-key": endpoint.api_key,
    }

    def ask(messages: list[Json], schemas: list[Json]) -> list[Json]:
        request = {
            "model": endpoint.model,
            "max_tokens": endpoint.max_tokens,
            "temperature": endpoint.temperature,
            "system": SYSTEM,
            "messages": messages,
            "tools": schemas,
        }
        connection.request("POST", "/v1/messages", json.dumps(request).encode(), headers)
        response = connection.getresponse()
        body = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"HTTP {response.status}: {body}")
        return list(body["content"])

    return ask


def build(model: Ask, tools: list[Any]) -> Callable[[], None]:
    functions = {tool.name: tool.function for tool in tools}
    schemas = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in tools
    ]

    def run() -> None:
        messages: list[Json] = [{"role": "user", "content": TASK}]
        while True:
            content = model(messages, schemas)
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": block["id"],
                    "content": functions[block["name"]](**block["input"]),
                }
                for block in content
                if block["type"] == "tool_use"
            ]
            if not results:
                return
            messages.append({"role": "assistant", "content": content})
            messages.append({"role": "user", "content": results})

    return run
