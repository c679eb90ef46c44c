"""Codex 0.177 on its default model, which reaches every tool through a script in `exec`."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from tare.conversation import BYTES_A_TOKEN
from tare.hosts.capture import Capture
from tare.hosts.mcp_client import McpTool
from tare.hosts.profiles.raw import LookUp, Profile, ShownOutput

# These are Codex's own figures, as its requests show them.
_KEPT_BYTES = 10_000 * BYTES_A_TOKEN
_SUMMARY_LIMIT = 250
_HEAD = "Script completed\nWall time 0.1 seconds\nOutput:\n"


class CodexProfile(Profile):
    prompt_tokens = 9_100
    defers_schemas = True
    preamble_tokens = 20

    def skill(self, plugin: str, name: str, description: str) -> str:
        return f"- {plugin}:{name}: (file: r1/{name}/SKILL.md)"

    def hook_words(self, event: str, words: str) -> str:
        return words

    def command(self, output: Capture, exit_code: int | None, command: str) -> ShownOutput:
        text, cut = self.reply(output)
        return ShownOutput(f"{text}\nCommand timed out" if exit_code is None else text, cut)

    def file(self, output: Capture, limit: int | None) -> ShownOutput:
        return self.reply(output)

    def reply(self, output: Capture) -> ShownOutput:
        """Show a long result's start and end, with a notice of the cut."""
        if output.size <= _KEPT_BYTES:
            return ShownOutput(_HEAD + output.head(_KEPT_BYTES))
        tokens, half = math.ceil(output.size / BYTES_A_TOKEN), _KEPT_BYTES // 2
        lines = sum(x.count("\n") for x in output.pieces())
        if output.tail(1) != "\n":
            lines += 1
        warning = f"Warning: truncated output (original token count: {tokens})"
        gap = f"…{tokens - _KEPT_BYTES // BYTES_A_TOKEN} tokens truncated…"
        kept = output.head(half) + gap + output.tail(half)
        return ShownOutput(f"{_HEAD}{warning}\nTotal output lines: {lines}\n\n{kept}", cut=True)

    def listing(self, server: str, tools: Sequence[McpTool], instructions: str = "") -> str:
        """List a server in one line. Codex lists none of its tools."""
        summary = instructions.strip().partition("\n")[0]
        if len(summary) > _SUMMARY_LIMIT:
            summary = f"{summary[: _SUMMARY_LIMIT - 3]}..."
        return ": ".join(filter(None, [f"- {_identifier(f'mcp__{server}')}", summary]))

    def look_up(self, server: str, tool: McpTool, instructions: str) -> LookUp:
        name = _identifier(f"mcp__{server}__{tool.name}")
        signature = f"{name}(args: {_typescript(tool.input_schema)}): Promise<CallToolResult>;"
        declaration = f"exec tool declaration:\n```ts\ndeclare const tools: {{ {signature} }};\n```"
        return LookUp(
            f'exec text(ALL_TOOLS.find(x => x.name == "{name}").description)',
            _HEAD
            + "\n\n".join(filter(None, [tool.description, instructions.strip(), declaration])),
        )


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _typescript(schema: Any) -> str:
    """A schema as Codex declares it. It is given by any server, so it may hold anything."""
    match schema:
        case {"enum": [*values]}:
            return " | ".join(map(json.dumps, values))
        case {"anyOf": [*members]} | {"oneOf": [*members]}:
            return " | ".join(map(_typescript, members))
        case {"type": "array"}:
            return f"Array<{_typescript(schema.get('items'))}>"
        case {"properties": {**properties}}:
            return _members(properties, schema.get("required"))
        case {"type": str(name)}:
            return "number" if name == "integer" else name
    return "unknown"


def _members(properties: dict[Any, Any], required: object) -> str:
    lines = []
    for name, member in sorted(properties.items()):
        if isinstance(member, dict) and member.get("description"):
            lines += [f"// {line}" for line in str(member["description"]).splitlines()]
        mark = "" if isinstance(required, list) and name in required else "?"
        lines.append(f"{name}{mark}: {_typescript(member)};")
    if len(lines) == len(properties):
        return " ".join(["{", *lines, "}"])
    return "\n  ".join(["{", *lines]) + "\n}"
