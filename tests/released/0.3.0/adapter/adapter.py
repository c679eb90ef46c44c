"""An adapter with a shared client, a switch for the prompt cache, and a limit on steps."""

import json
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]
CACHE = {"cache_control": {"type": "ephemeral"}} if os.environ.get("TARE_CACHE") else {}
MAX_STEPS = 10 if os.environ.get("TARE_DEFAULTS") else 10**9

Json = dict[str, Any]
Ask = Callable[..., list[Json]]


def stub_model(script: Any) -> Ask:
    def ask(messages: list[Json], schemas: list[Json]) -> list[Json]:
        reply = script.reply([{"role": "system", "content": SYSTEM}, *messages], schemas)
        if call := reply.call:
            return [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}]
        return [{"type": "text", "text": reply.text}]

    return ask


def client_model(endpoint: Any) -> Ask:
    from http.client import HTTPConnection

    own = threading.local()  # agents share this client, and each thread has its own connection
    headers = {
        "content-type": "application/json",
        "anthropic-version": "2023-06-01",
        "x-api-key": endpoint.api_key,
    }

    def ask(messages: list[Json], schemas: list[Json], on_chunk: Any = None) -> list[Json]:
        request = {
            "model": endpoint.model,
            "max_tokens": endpoint.max_tokens,
            "temperature": endpoint.temperature,
            "system": SYSTEM,
            "messages": messages,
            "tools": schemas,
            **({"stream": True} if on_chunk else {}),
            **CACHE,
        }
        if not hasattr(own, "connection"):
            own.connection = HTTPConnection(endpoint.url.removeprefix("http://"))
        connection = own.connection
        connection.request("POST", "/v1/messages", json.dumps(request).encode(), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"HTTP {response.status}: {response.read()!r}")
        return read_stream(response, on_chunk) if on_chunk else list(json.load(response)["content"])

    return ask


def read_stream(lines: Iterable[bytes], on_chunk: Callable[[str], None]) -> list[Json]:
    content: list[Json] = []
    arguments = ""
    for event in (json.loads(line[5:]) for line in lines if line.startswith(b"data:")):
        delta = event.get("delta", {})
        arguments += delta.get("partial_json", "")
        if "content_block" in event:
            content.append(event["content_block"])
        elif "text" in delta:
            content[-1]["text"] += delta["text"]
            on_chunk(delta["text"])
        elif event["type"] == "content_block_stop" and arguments:
            content[-1]["input"], arguments = json.loads(arguments), ""
    return content


def build_streaming(model: Ask, tools: list[Any], on_chunk: Any) -> Callable[[], None]:
    return build(lambda messages, schemas: model(messages, schemas, on_chunk), tools)


def build(model: Ask, tools: list[Any]) -> Callable[[], None]:
    functions = {tool.name: tool.function for tool in tools}
    schemas = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in tools
    ]

    def run() -> None:
        messages: list[Json] = [{"role": "user", "content": TASK}]
        for _ in range(MAX_STEPS):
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
        raise RuntimeError(f"no answer after {MAX_STEPS} steps")

    return run
