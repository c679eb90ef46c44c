"""The host that cuts nothing and loads every schema up front. The others are changes to it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from tare.hosts.capture import Capture
from tare.hosts.interface import ToolCall
from tare.hosts.mcp_client import McpReply, McpTool
from tare.hosts.plugins import framed


class ShownOutput(NamedTuple):
    """What a host shows its model of a tool's output."""

    text: str | None
    """The text, or None if the host shows all of the output, however long."""
    cut: bool = False


class LookUp(NamedTuple):
    """What the model writes, and then reads, to load a deferred tool."""

    written: str
    read: str


class Profile:
    """A host's rules for showing tools and their results to its model."""

    prompt_tokens = 0
    defers_schemas = False
    preamble_tokens = 0
    """The size of what the host says once, before all files of instructions."""
    heading_tokens = 0
    """The size of what it says before each such file."""

    def skill(self, plugin: str, name: str, description: str) -> str:
        """A skill's line in the context."""
        return f"- {plugin}:{name}: {description}"

    def hook_words(self, event: str, words: str) -> str:
        """A hook's text, as the host passes it on to the model."""
        return framed(event, words)

    def command(self, output: Capture, exit_code: int | None, command: str) -> ShownOutput:
        """What the model sees of a shell command's output."""
        return ShownOutput(None)

    def file(self, output: Capture, limit: int | None) -> ShownOutput:
        """What the model sees of a file that it reads."""
        return ShownOutput(None)

    def reply(self, output: Capture) -> ShownOutput:
        """What the model sees of an MCP tool's result."""
        return ShownOutput(None)

    def content(self, reply: McpReply) -> str:
        """The part of an MCP result that the host takes."""
        return reply.text

    def schema(self, server: str, tool: McpTool) -> str:
        entry = {
            "name": ToolCall.mcp(server, tool.name, {}).tool,
            "description": tool.description,
            "input_schema": tool.input_schema,
        }
        return msgspec.json.encode(entry).decode()

    def look_up(self, server: str, tool: McpTool, instructions: str) -> LookUp:
        name = ToolCall.mcp(server, tool.name, {}).tool
        search = ToolCall("ToolSearch", {"query": f"select:{name}"})
        return LookUp(search.written(), f"{name}\nTool loaded.\n{self.schema(server, tool)}")

    def listing(self, server: str, tools: Sequence[McpTool], instructions: str = "") -> str:
        """What a server adds to the context before any call."""
        entries = [
            ToolCall.mcp(server, tool.name, {}).tool
            if self.defers_schemas
            else self.schema(server, tool)
            for tool in tools
        ]
        return "\n".join([*entries, f"## {server}\n{instructions}"] if instructions else entries)
