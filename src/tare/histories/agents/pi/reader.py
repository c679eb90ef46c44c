"""pi: a row for each message, in a tree. Every branch was paid for, in the order of its rows."""

import re

import msgspec

from tare.conversation import Conversation, Kind, Request, Usage
from tare.conversation.record import BreakCause, FixedItem, ItemKind
from tare.conversation.reported import Count, RequiredCount
from tare.counting.rough import rough_count
from tare.histories.agents.pi import TOOLS, Pi
from tare.histories.readers import calls
from tare.histories.readers.base import (
    NOTHING,
    Context,
    Reader,
    from_milliseconds,
    parse_time,
    reply_part,
    safe_name,
)
from tare.histories.readers.fixed_prompt import loaded_tools, tool_items
from tare.histories.readers.lines import ANY, UnknownFormat, UnknownRow, Unreadable, decode
from tare.histories.transcript import Detail, Transcript

_VERSIONS = None, 1, 2, 3, "1", "2", "3"
"""The versions of the format that tare can read. A number may be written as text."""
_ROWS_WITHOUT_CONTEXT = frozenset({"custom", "label", "session_info"})
_WRAPPING = re.compile(r"\n\n(?:\[Showing [^\n]*\]|Command exited with code \d+)(?=\n\n|\Z)")


class _Counts(msgspec.Struct, gc=False, rename="camel"):
    input: RequiredCount
    """Excludes both caches."""
    output: RequiredCount
    """Includes reasoning."""
    cache_read: RequiredCount
    cache_write: RequiredCount
    cache_write_1h: Count = msgspec.field(default=0, name="cacheWrite1h")

    def usage(self) -> Usage:
        hour = min(self.cache_write, self.cache_write_1h or 0)
        return Usage(self.input, self.cache_write, self.cache_read, self.output, hour)


class _Message(msgspec.Struct, gc=False, rename="camel"):
    role: str = ""
    content: msgspec.Raw = NOTHING
    model: str | None = None
    usage: _Counts | None = None
    stop_reason: str | None = None
    timestamp: object = None
    """For a reply, when its request was sent."""
    tool_call_id: str = ""
    output: msgspec.Raw = NOTHING
    exclude_from_context: bool | None = None
    sections: msgspec.Raw = NOTHING
    tools_added: list[msgspec.Raw] = []
    tools_removed: list[msgspec.Raw] = []


class _Row(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: object = None
    message: _Message | None = None
    version: object = None
    cwd: str = ""
    model: str | None = None
    model_id: str | None = None
    thinking_level: object = None
    usage: _Counts | None = None
    summary: str = ""
    content: msgspec.Raw = NOTHING


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    arguments: msgspec.Raw = NOTHING


_BLOCKS: msgspec.json.Decoder[list[_Block] | str | None] = msgspec.json.Decoder(
    list[_Block] | str | None
)
_SECTIONS: msgspec.json.Decoder[dict[str, str | None] | None] = msgspec.json.Decoder(
    dict[str, str | None] | None
)


class PiReader(Reader[_Row]):
    decoder = msgspec.json.Decoder(_Row, strict=False)

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._transcript = Transcript(Pi.name, [])
        self._begin()

    def _begin(self) -> None:
        self._context = Context(Conversation(Pi.name), self.detail)
        self._transcript.conversations.append(self._context.conversation)
        self._model = "unknown"
        self._last_row: str | None = None
        self._prompt: dict[str, str | None] = {}
        self._schemas: dict[str, str] = {}

    def so_far(self) -> list[Conversation]:
        return self._transcript.conversations

    def finish(self) -> Transcript:
        return self._transcript.without_empty()

    def read(self, row: _Row) -> None:
        if row.type == "session":
            return self._header(row)
        context = self._context
        if row.id:
            if self._last_row not in (row.parent_id, None):  # the user went back in the tree
                context.fixed.note(BreakCause.CUT)
            self._last_row = row.id
        if row.type == "message" and row.message:
            self._message(row, row.message)
        elif row.type in ("compaction", "branch_summary", "usage"):
            if row.usage:
                self._aside(row, safe_name(row.model, self._model), row.usage)
            if row.type == "compaction" and self.detail:
                context.compact()
            if self.detail:
                context.add(Kind.SUMMARY, row.summary)
        elif row.type == "model_change":
            self._model = safe_name(row.model_id, self._model)
        elif row.type == "thinking_level_change":
            context.fixed.set(BreakCause.EFFORT, row.thinking_level)
        elif row.type == "context_edit":
            context.fixed.note(BreakCause.CUT)
        elif row.type == "custom_message":
            if self.detail:
                context.add(Kind.REMINDER, *calls.text_and_images(decode(ANY, row.content)))
        elif row.type not in _ROWS_WITHOUT_CONTEXT:
            raise UnknownRow

    def _header(self, row: _Row) -> None:
        if row.version not in _VERSIONS:  # the first version has no number
            raise UnknownFormat(Pi.title, row.version)
        if self._context.conversation.id:  # files that were joined into one
            self._begin()
        self._context.conversation.id, self._context.conversation.folder = row.id, row.cwd

    def _message(self, row: _Row, message: _Message) -> None:
        if message.role == "assistant":
            return self._reply(row, message)
        if message.usage:  # a tool asked some model, which pi does not name
            self._aside(row, safe_name(message.model, "unknown"), message.usage)
        if not self.detail:
            return
        context = self._context
        if message.role == "toolResult":
            content = decode(ANY, message.content)
            calls.add_result(context, message.tool_call_id, content, _own_output)
        elif message.role == "system":
            self._change_prompt(message)
        elif not message.exclude_from_context:
            typed = message.role in ("user", "bashExecution")
            content = decode(ANY, max(message.content, message.output, key=len))
            context.add(Kind.PROMPT if typed else Kind.REMINDER, *calls.text_and_images(content))

    def _reply(self, row: _Row, message: _Message) -> None:
        if message.usage is None:
            raise Unreadable("a reply without usage")
        context = self._context
        self._model = safe_name(message.model, self._model)
        request = _request(row, self._model, message.usage)
        if not request.usage.total:
            self._transcript.uncounted += message.stop_reason != "error"  # an error is not billed
            return
        context.send(request)
        if not self.detail:
            return
        request.started = from_milliseconds(message.timestamp)
        blocks = decode(_BLOCKS, message.content)
        for block in [_Block(text=blocks)] if isinstance(blocks, str) else blocks or ():
            if block.type == "toolCall":
                kind = calls.kind_of(block.name, TOOLS)
                calls.add_call(context, kind, block.id, block.name, block.arguments)
            elif block.type == "thinking":
                context.wrote(request, reply_part(Kind.THINKING, block.thinking))
            else:
                context.wrote(request, reply_part(Kind.REPLY, block.text))

    def _aside(self, row: _Row, model: str, counts: _Counts) -> None:
        if (request := _request(row, model, counts)).usage.total:
            self._context.conversation.asides.append(request)

    def _change_prompt(self, message: _Message) -> None:
        """Applies a system message, which holds only the sections and tools that changed."""
        fixed = self._context.fixed
        sections = decode(_SECTIONS, message.sections)
        self._prompt |= sections or {}
        if more := calls.text_of(decode(ANY, message.content)):
            self._prompt[f"text {len(self._prompt)}"] = more
        for tool, _ in loaded_tools(message.tools_removed):
            self._schemas.pop(tool, None)
        self._schemas.update(loaded_tools(message.tools_added))
        if fixed.set(BreakCause.TOOLS, hash(tuple(self._schemas.values()))):
            fixed.put("tools", tool_items(self._schemas.items()))
        text = "\n".join(filter(None, self._prompt.values()))
        if fixed.set(BreakCause.PROMPT, hash(text)):
            fixed.put("system", [FixedItem(ItemKind.PROMPT, "", rough_count(text))])


def _request(row: _Row, model: str, counts: _Counts) -> Request:
    """Makes a request with a key that a fork's copy shares. The short id alone could recur."""
    usage = counts.usage()
    key = f"{row.id} {row.timestamp} {usage.total}" if row.id or row.timestamp else None
    return Request(model, usage, parse_time(row.timestamp), key)


def _own_output(result: str) -> str:
    return _WRAPPING.split(result, maxsplit=1)[0]
