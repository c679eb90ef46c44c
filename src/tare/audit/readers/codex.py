"""Codex: a row for each item, and a `token_count` event after each reply."""

import re
import shlex
from contextlib import suppress

import msgspec

from tare.audit.readers import codex_rows as rows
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

_SHELLS = frozenset(
    {"container.exec", "exec_command", "local_shell_call", "shell", "shell_command"}
)
_KINDS = {
    **dict.fromkeys((*_SHELLS, "write_stdin"), Kind.SHELL),
    **dict.fromkeys(("grep_files", "list_dir", "read_file"), Kind.CODE),
    "tool_search_call": Kind.MCP,
}
_HEADER = re.compile(r"\A(?:[A-Z].*\n){1,6}?Output:\n")
_INSTRUCTIONS = ("# AGENTS.md", "<environment_context>", "<user_instructions>")


class CodexReader(Reader[rows.RolloutRow]):
    host = "codex"
    row_types = rows.ROW_TYPES
    decoder = rows.ROW

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._context = Context(Conversation(self.host), detail)
        self._model = "unknown"
        self._fast = False
        self._total: rows.RolloutCounts | None = None
        self._reply: list[Part] = []
        # A call's result can be written before the count of the request that made the call.
        self._open_calls: set[str] = set()
        self._early_results: list[Part] = []

    def read(self, row: rows.RolloutRow) -> None:
        payload = row.payload
        if row.type == "event_msg":
            if payload.type == "token_count" and payload.info:
                self._count(payload.info, row.timestamp)
            elif payload.thread_settings and (tier := payload.thread_settings.service_tier):
                self._fast = tier in ("fast", "priority")
        elif row.type == "response_item":
            if payload.type not in rows.ITEM_TYPES:
                raise Unreadable(UNKNOWN_TYPE)
            if self.detail:
                self._item(payload)
        elif row.type == "turn_context":
            self._model = name(payload.model, self._model)
        elif row.type == "session_meta":
            self._describe(payload)
        elif row.type == "compacted":
            self._context.compact()
        elif row.type not in rows.ROW_TYPES:
            raise Unreadable(UNKNOWN_TYPE)

    def finish(self) -> list[Conversation]:
        return [self._context.conversation] if self._context.conversation.requests else []

    def _describe(self, meta: rows.Payload) -> None:
        conversation = self._context.conversation
        if conversation.id is not None:  # a fork repeats its parent's description after its own
            return
        conversation.id, conversation.folder = str(meta.id), str(meta.cwd or "")
        conversation.forked_from = meta.forked_from_id
        conversation.subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                conversation.forked_from = meta.forked_from_id or parent

    def _count(self, info: rows.Info, stamp: object) -> None:
        total, earlier = info.total_token_usage, self._total
        if total is not None and total == earlier:  # the event is repeated with each rate limit
            return
        self._total = total or earlier
        counts = info.last_token_usage or (total and total.since(earlier or rows.RolloutCounts()))
        if counts is None or not (usage := counts.usage()).total:
            return
        # No id is recorded. A copy keeps the time and the counts.
        time = parse_time(stamp)
        key = f"{stamp} {usage.context} {usage.cache_read} {usage.output}" if time else None
        request = Request(self._model, usage, time, key, tier="fast" * self._fast)
        for part in self._reply:
            self._context.wrote(request, part)
        self._reply.clear()
        self._context.send(request)
        self._context.pending += self._early_results
        self._early_results.clear()
        self._open_calls.clear()

    def _item(self, item: rows.Payload) -> None:
        call_id = item.call_id or ""
        if item.type in rows.CALLS:
            self._call(item, call_id)
        elif item.type in rows.RESULTS:
            listing = item.type == "tool_search_output"
            text, images = (
                (bytes(item.tools).decode(errors="replace"), 0) if listing else _text(item.output)
            )
            early = call_id in self._open_calls
            part = self._context.result(call_id, text, images, _output)
            (self._early_results if early else self._context.pending).append(part)
        elif item.type == "reasoning" and self._context.keeps_text:
            thought = "\n".join(filter(None, (_text(x)[0] for x in (item.summary, item.content))))
            self._reply.append(written(Kind.THINKING, thought))
        elif item.type in ("message", "agent_message"):
            text, images = _text(item.content)
            if item.role == "assistant":
                self._reply.append(written(Kind.REPLY, text))
                return
            from_host = item.role in ("developer", "system") or text.startswith(_INSTRUCTIONS)
            kind = Kind.REMINDER if from_host else Kind.PROMPT
            self._context.add(kind, text, images)

    def _call(self, item: rows.Payload, call_id: str) -> None:
        tool = item.name or item.type or ""
        if item.namespace and item.namespace.startswith("mcp__"):
            tool = f"{item.namespace.rstrip('_')}__{tool}"
        if item.type == "tool_search_call":
            self._context.conversation.defers_schemas = True
        arguments = max(item.arguments, item.input, item.action, key=len)
        kind = Kind.MCP if "__" in tool else _KINDS.get(tool, Kind.OTHER_TOOL)
        fields = _fields(arguments)
        use = ToolUse(call_id, tool, fields, _command(fields) if tool in _SHELLS else "")
        self._open_calls.add(call_id)
        self._reply.append(self._context.call(kind, use, len(arguments)))


def _output(result: str) -> str:
    match _json(result):
        case {"output": str(output), "metadata": _}:
            return output
    return _HEADER.sub("", result)


def _text(content: msgspec.Raw) -> tuple[str, int]:
    """The text of a message or a result, and how many images came with it."""
    value = decode(rows.CONTENT, content)
    if isinstance(value, str):
        return value, 0
    parts = [value] if isinstance(value, rows.RolloutText) else value or []
    texts = (x.text or (x.content if isinstance(x.content, str) else "") for x in parts)
    return "\n".join(texts), sum(part.type == "input_image" for part in parts)


def _json(text: str) -> object:
    with suppress(msgspec.DecodeError, RecursionError):
        return ANY.decode(text)
    return None


def _fields(arguments: msgspec.Raw) -> dict[str, object]:
    """A call's arguments are an object, JSON in a string, or free text."""
    value = decode(ANY, arguments)
    fields = _json(value) if isinstance(value, str) else value
    return fields if isinstance(fields, dict) else {"input": value}


def _command(fields: dict[str, object]) -> str:
    match fields:
        case {"cmd": str(command)} | {"command": str(command)}:
            return command
        case {"command": [_, "-c" | "-lc", str(command)]}:
            return command
        case {"command": list(words)}:
            return shlex.join(map(str, words))
    return ""
