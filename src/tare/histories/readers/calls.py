"""Tool calls and their results, for the hosts that record them plainly."""

from collections.abc import Callable, Mapping

import msgspec

from tare.conversation import Kind, Part, ToolUse
from tare.conversation.record import ItemKind
from tare.histories.readers.base import Context
from tare.histories.readers.fixed_prompt import server_of
from tare.histories.readers.lines import ANY, decode

_COMMAND_KEYS = "command", "cmd", "keystrokes"


def kind_of(tool: str, own_tools: Mapping[str, Kind], mcp_prefix: str = "mcp__") -> Kind:
    return own_tools.get(tool, Kind.MCP if tool.startswith(mcp_prefix) else Kind.OTHER_TOOL)


def add_call(context: Context, kind: Kind, call_id: str, tool: str, arguments: msgspec.Raw) -> None:
    """Makes a call part of the latest reply. Its arguments are read only where they matter."""
    fields: dict[str, object] = {}
    if kind is Kind.SHELL or context.keeps_text:
        value = decode(ANY, arguments)
        fields = value if isinstance(value, dict) else {"input": value}
    commands = (fields.get(key) for key in _COMMAND_KEYS if kind is Kind.SHELL)
    command = next((x for x in commands if isinstance(x, str)), "")
    if server := server_of(tool):
        context.fixed.use(ItemKind.SERVER, server)
    size = len(msgspec.json.format(arguments, indent=-1))  # a document may be indented
    add_to_reply(context, context.call(kind, ToolUse(call_id, tool, fields, command), size))


def add_to_reply(context: Context, part: Part) -> None:
    """Adds a part to the latest reply, or to the context if no request has been counted yet."""
    if requests := context.conversation.requests:
        context.wrote(requests[-1], part)
        context.fixed.credit(requests[-1])
    elif part.size:
        context.pending.append(part if context.keeps_text else Part(part.source, part.size))


def add_result(
    context: Context, call_id: str, content: object, unwrap: Callable[[str], str] = str
) -> None:
    context.pending.append(context.result(call_id, *text_and_images(content), unwrap))


def text_and_images(content: object) -> tuple[str, int]:
    """Gives the text of a string or of a list of blocks, and the number of images in it."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "", 0
    blocks = [x for x in content if isinstance(x, dict)]
    texts = (text for x in blocks if isinstance(text := x.get("text"), str))
    return "\n".join(texts), sum(x.get("type") == "image" for x in blocks)


def text_of(content: object) -> str:
    """The same content's text alone."""
    text, _ = text_and_images(content)
    return text
