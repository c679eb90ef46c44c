"""What a Codex call asked for, also from within the JavaScript that its `exec` tool runs."""

import re
import shlex
from contextlib import suppress

import msgspec

from tare.conversation import Kind, ToolUse
from tare.histories.agents.codex import SHELLS, TOOLS
from tare.histories.readers.lines import ANY, decode

_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
# Strings and comments are matched too, so that nothing within them is taken for code.
_SCRIPT = re.compile(
    rf"""\btools(?:\.|\[["'])(?P<tool>\w+)["']?"""
    rf"""|["']?\b(?:cmd|command)["']?\s*[:=]\s*(?P<command>{_STRING})|{_STRING}|//[^\n]*""",
    re.S,
)
_ESCAPE = re.compile(r"\\(.)", re.S)
_HEADER = re.compile(r"\A(?:[A-Z].*\n){1,6}?Output:\n\n?")


def tool_use(call_id: str, tool: str, arguments: msgspec.Raw) -> ToolUse:
    """Reads a call, whose arguments are an object, JSON in a string, or free text."""
    value = decode(ANY, arguments)
    if tool == "exec" and isinstance(value, str):
        return _nested(call_id, value)
    fields = _json(value) if isinstance(value, str) else value
    fields = fields if isinstance(fields, dict) else {"input": value}
    command = fields.get("cmd") or fields.get("command") if tool in SHELLS else None
    return ToolUse(call_id, tool, fields, command_line(command))


def _nested(call_id: str, script: str) -> ToolUse:
    """Reads a script as one call. It has one result, which is the shell's if it ran a command."""
    found = list(_SCRIPT.finditer(script))
    tools = [x["tool"] for x in found if x["tool"]]
    otherwise = "tool_search_call" if "ALL_TOOLS" in script else "exec"
    tool = min(tools, key=lambda x: (x not in SHELLS, "mcp__" not in x), default=otherwise)
    literals = [x["command"][1:-1] for x in found if x["command"] and tool in SHELLS]
    commands = (_ESCAPE.sub(lambda x: {"n": "\n", "t": "\t"}.get(x[1], x[1]), x) for x in literals)
    return ToolUse(call_id, tool, {"input": script}, "\n".join(commands))


def kind_of(tool: str) -> Kind:
    return TOOLS.get(tool, Kind.MCP if "__" in tool else Kind.OTHER_TOOL)


def command_line(command: object) -> str:
    match command:
        case str(line) | [_, "-c" | "-lc", str(line)]:
            return line
        case list(words):
            return shlex.join(map(str, words))
    return ""


def own_output(result: str) -> str:
    body = _HEADER.sub("", result)
    match _json(body):
        case {"output": str(output), **rest} if "metadata" in rest or "wall_time_seconds" in rest:
            return output
    return body


def _json(text: str) -> object:
    with suppress(msgspec.DecodeError, RecursionError):
        return ANY.decode(text)
    return None
