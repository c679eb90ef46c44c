"""An adapter that already runs. Replace its loop with your framework's."""

import os
from collections.abc import Callable
from typing import Any

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]


def stub_model(script: Any) -> Any:
    """Return your framework's model class, answering each request with `script.reply`.

    For Modes W and B, add `client_model(endpoint)`, which returns its real client.
    """
    return script


def build(model: Any, tools: list[Any]) -> Callable[[], None]:
    """Build one agent. Return a callable, plain or async, that runs one fresh conversation.

    Give your framework each tool's `parameters`, as the bundled adapters do. For `--stream`, add
    `build_streaming(model, tools, on_chunk)`, whose runs call `on_chunk(text)` for each chunk.
    """
    functions = {tool.name: tool.function for tool in tools}
    schemas = [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in tools
    ]

    def run() -> None:
        messages: list[Any] = [
            {"role": "system", "content": SYSTEM},
            {"role": "user", "content": TASK},
        ]
        while call := model.reply(messages, schemas).call:
            result = functions[call.name](**call.arguments)
            messages.append({"role": "assistant", "tool_calls": [vars(call)]})
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    return run
