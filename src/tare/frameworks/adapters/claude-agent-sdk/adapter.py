"""The Claude Agent SDK: `query`, with the tools on an in-process MCP server.

Its loop runs in a child process, the Claude Code CLI, so it can have no in-process stub.
"""

import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ResultMessage,
    StreamEvent,
    create_sdk_mcp_server,
    query,
    tool,
)

SYSTEM, TASK = os.environ["TARE_SYSTEM"], os.environ["TARE_TASK"]


def client_model(endpoint: Any) -> dict[str, Any]:
    env = {
        "ANTHROPIC_BASE_URL": endpoint.url,
        "ANTHROPIC_API_KEY": endpoint.api_key,
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(endpoint.max_tokens),
        "CLAUDE_CODE_EXTRA_BODY": json.dumps({"temperature": endpoint.temperature}),
    }
    return {"model": endpoint.model, "thinking": {"type": "disabled"}, "env": env}


def mcp_tool(given: Any) -> Any:
    @tool(given.name, given.description, given.parameters)
    async def handle(arguments: dict[str, Any]) -> dict[str, Any]:
        return {"content": [{"type": "text", "text": given.function(**arguments)}]}

    return handle


def build(model: dict[str, Any], tools: list[Any]) -> Callable[[], Awaitable[None]]:
    return build_streaming(model, tools, None)


def build_streaming(
    model: dict[str, Any], tools: list[Any], on_chunk: Callable[[str], None] | None
) -> Callable[[], Awaitable[None]]:
    options = ClaudeAgentOptions(
        system_prompt=SYSTEM,
        mcp_servers={"bench": create_sdk_mcp_server("bench", tools=list(map(mcp_tool, tools)))},
        allowed_tools=["mcp__bench__*"],
        tools=[],
        setting_sources=[],
        include_partial_messages=on_chunk is not None,
        **model,
    )

    async def run() -> None:
        async for message in query(prompt=TASK, options=options):
            if isinstance(message, ResultMessage) and message.is_error:
                raise RuntimeError(message.result or message.subtype)
            if on_chunk and isinstance(message, StreamEvent):
                delta = message.event.get("delta", {})
                if delta.get("type") == "text_delta":
                    on_chunk(delta["text"])

    return run
