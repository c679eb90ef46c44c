"""Claude Code: a row for each content block, and a message's usage repeated on each of them."""

import re

import msgspec

from tare.audit.readers import claude_code_rows as rows
from tare.audit.readers.base import (
    UNKNOWN_TYPE,
    Context,
    Reader,
    name,
    parse_time,
    written,
)
from tare.audit.readers.lines import ANY, Unreadable, decode
from tare.audit.transcript import Detail
from tare.conversation import Conversation, Kind, Part, Request, ToolUse
from tare.conversation.families import classify

_KINDS = {
    **dict.fromkeys(("Bash", "PowerShell"), Kind.SHELL),
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "LSP", "NotebookRead"), Kind.CODE),
    **dict.fromkeys(("WebFetch", "WebSearch"), Kind.WEB),
    "ToolSearch": Kind.MCP,
}
_CONTEXT_ROWS = frozenset({"attachment", "system", "user"})
_WRAPPING = re.compile(r"\AExit code \d+\n|\s*<system-reminder>.*", re.S)


class ClaudeCodeReader(Reader[rows.SessionRow]):
    host = "claude-code"
    row_types = rows.ROW_TYPES
    decoder = rows.ROW

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._conversations: list[Conversation] = []
        self._contexts: dict[str | bool, Context] = {}

    def finish(self) -> list[Conversation]:
        return [conversation for conversation in self._conversations if conversation.requests]

    def read(self, row: rows.SessionRow) -> None:
        kind, message = row.type, row.message
        if kind == "assistant":
            if not isinstance(message, rows.SessionMessage) or message.usage is None:
                raise Unreadable("a reply without usage")
            self._reply(self._context(row), row, message, message.usage)
        elif kind == "progress":
            self._progress(row)
        elif kind not in rows.ROW_TYPES:
            raise Unreadable(UNKNOWN_TYPE)
        elif kind in _CONTEXT_ROWS and (self.detail or not row.parent_uuid):
            context = self._context(row)
            if self.detail:
                _observe(context, row)

    def _context(self, row: rows.SessionRow) -> Context:
        subagent = bool(row.is_sidechain)
        chain = subagent and (row.agent_id or True)
        context = self._contexts.get(chain)
        # A resumed session changes its id and keeps its parent row; a new one has no parent.
        if context is None or (row.session_id != context.conversation.id and not row.parent_uuid):
            context = self._contexts[chain] = Context(
                Conversation(self.host, subagent=subagent), self.detail
            )
            self._conversations.append(context.conversation)
        conversation = context.conversation
        conversation.id = row.session_id
        conversation.folder = conversation.folder or row.cwd or ""
        return context

    def _progress(self, row: rows.SessionRow) -> None:
        progress = decode(rows.PROGRESS, row.data) or rows.Relayed()
        if isinstance(inner := progress.message, rows.SessionRow) and inner.type in (
            "user",
            "assistant",
        ):
            inner.is_sidechain, inner.agent_id = True, progress.agent_id
            inner.session_id, inner.cwd = row.session_id, row.cwd
            self.read(inner)
        elif self.detail:
            _note_hook(self._context(row), progress.command)

    def _reply(
        self,
        context: Context,
        row: rows.SessionRow,
        message: rows.SessionMessage,
        counts: rows.MessageCounts,
    ) -> None:
        usage, requests = counts.usage(), context.conversation.requests
        request = requests[-1] if requests else None
        if (
            request
            and request.message_id == (message.id or "")
            and request.request_id == row.request_id
        ):
            if usage != request.usage and usage.total > request.usage.total:
                request.usage, request.tier = usage, "fast" * (counts.speed == "fast")
        elif usage.total:
            model, time = name(message.model, "unknown"), parse_time(row.timestamp)
            tier = "fast" * (counts.speed == "fast")
            request = Request(model, usage, time, message.id or None, row.request_id, tier)
            context.send(request)
        else:  # one of the host's own notices, under the model `<synthetic>`
            return
        for index, step in enumerate(counts.iterations or ()):
            if step.type == "advisor_message":
                key, model = message.id and f"{message.id}/{index}", name(step.model, "unknown")
                advice = Request(model, step.usage(), request.time, key, row.request_id)
                advice.by_subagent = request.by_subagent
                context.conversation.asides.append(advice)
        if self.detail:
            for block in _blocks(message.content):
                context.wrote(request, _written(context, block))


def _blocks(content: msgspec.Raw) -> list[rows.SessionBlock]:
    value = decode(rows.CONTENT, content)
    return [rows.SessionBlock("text", value)] if isinstance(value, str) else value or []


def _text(content: msgspec.Raw) -> tuple[str, int]:
    """A result's text, and how many images came with it."""
    blocks = _blocks(content)
    return "\n".join(block.text for block in blocks), sum(x.type == "image" for x in blocks)


def _output(result: str) -> str:
    return _WRAPPING.sub("", result)


def _written(context: Context, block: rows.SessionBlock) -> Part:
    if block.type == "thinking":
        return written(
            Kind.THINKING, decode(rows.WORDS, block.thinking) or "" if context.keeps_text else ""
        )
    if block.type != "tool_use":
        return written(Kind.REPLY, block.text)
    kind = Kind.MCP if block.name.startswith("mcp__") else _KINDS.get(block.name, Kind.OTHER_TOOL)
    wanted = context.keeps_text or kind is Kind.SHELL or block.name == "Skill"
    arguments = (decode(rows.OBJECT, block.input) if wanted else None) or {}
    if isinstance(skill := arguments.get("skill"), str):
        context.conversation.names.add(skill)
    command = arguments.get("command")
    command = command if kind is Kind.SHELL and isinstance(command, str) else ""
    return context.call(kind, ToolUse(block.id, block.name, arguments, command), len(block.input))


def _observe(context: Context, row: rows.SessionRow) -> None:
    if row.type == "attachment":
        attachment = decode(rows.OBJECT, row.attachment)
        _attach(context, attachment or {}, decode(ANY, row.rendered))
    elif row.subtype == "compact_boundary":
        context.compact()
    elif row.subtype == "stop_hook_summary":
        for hook in decode(rows.HOOKS, row.hook_infos) or ():
            _note_hook(context, hook.command)
    elif row.type == "user" and isinstance(row.message, rows.SessionMessage):
        if row.is_compact_summary:
            context.compact()
            context.add(Kind.SUMMARY, *_text(row.message.content))
        else:
            _prompt(context, row.message.content)


def _prompt(context: Context, content: msgspec.Raw) -> None:
    for block in _blocks(content):
        if block.type == "tool_result":
            context.pending.append(
                context.result(block.tool_use_id, *_text(block.content), _output)
            )
        else:
            context.add(Kind.PROMPT, block.text, block.type == "image")


def _attach(context: Context, attachment: dict[str, object], rendered: object) -> None:
    names = _strings(attachment.get("addedNames"))
    match attachment.get("type"):
        case "deferred_tools_delta":
            context.conversation.defers_schemas = True
            tools = [tool for tool in names if tool.startswith("mcp__")]
            context.conversation.names.update(tools)
            context.add(Kind.MCP_LISTING, "\n".join(tools))
        case "mcp_instructions_delta":
            context.conversation.names.update(names)
            context.add(Kind.MCP_LISTING, "".join(_strings(attachment.get("addedBlocks"))))
        case "hook_success":
            _note_hook(context, attachment.get("command"))
            context.add(Kind.REMINDER, "".join(_strings(attachment.get("content"))))
        case _:
            shown = [attachment.get(key) for key in ("content", "prompt", "snippet", "addedLines")]
            context.add(Kind.REMINDER, "".join(_strings(rendered or shown)))


def _strings(value: object) -> list[str]:
    if isinstance(value, list | dict):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in _strings(member)]
    return [value] if isinstance(value, str) else []


def _note_hook(context: Context, command: object) -> None:
    if isinstance(command, str):
        context.conversation.names.update(classify(command.replace('"', ""))[1])
