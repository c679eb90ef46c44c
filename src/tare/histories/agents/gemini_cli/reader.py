"""Gemini CLI: a message is written again at each change, and one that was removed was paid for."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from tare.conversation import Conversation, Kind, Request, source
from tare.conversation.record import BreakCause
from tare.conversation.reported import Count, RequiredCount
from tare.histories.agents.gemini_cli import TOOLS, GeminiCli
from tare.histories.readers import calls
from tare.histories.readers.base import (
    NOTHING,
    Context,
    Reader,
    all_strings,
    parse_time,
    reply_part,
    safe_name,
)
from tare.histories.readers.file import HistoryFile
from tare.histories.readers.lines import ANY, UnknownRow, Unreadable, decode
from tare.histories.readers.lump_sums import usage_from_context
from tare.histories.transcript import Transcript

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
"""The reply that the host makes up after a summary, and the only sign of a compaction."""
_NOTICES = frozenset({"info", "error", "warning"})
_OWN_OUTPUT = re.compile(
    r"^Output: (.*?)(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*)*"
    r"(?:\n</untrusted_context>)?\Z",
    re.M | re.S,
)


class _Counts(msgspec.Struct, gc=False):
    input: RequiredCount
    """Includes the cache."""
    output: RequiredCount
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0
    """What the provider's own tools added to the input."""


class _Patch(msgspec.Struct, gc=False, rename="camel"):
    remove_ids: list[object] = []


class _Update(msgspec.Struct, gc=False):
    messages: list[msgspec.Raw] = []


class _Row(msgspec.Struct, gc=False, rename="camel"):
    """A message, a change to earlier ones, or a header. An older document's holds the messages."""

    id: str | None = None
    type: str = ""
    timestamp: object = None
    content: msgspec.Raw = NOTHING
    model: str | None = None
    tokens: _Counts | None = None
    thoughts: msgspec.Raw = NOTHING
    tool_calls: msgspec.Raw = NOTHING
    session_id: str | None = None
    kind: object = None
    messages: list[msgspec.Raw] = []
    update: _Update | None = msgspec.field(default=None, name="$set")
    patch: _Patch | None = msgspec.field(default=None, name="$patch")
    rewind: object = msgspec.field(default=None, name="$rewindTo")


class _Call(msgspec.Struct, gc=False):
    id: str = ""
    name: str = ""
    args: msgspec.Raw = NOTHING
    result: object = None


_ROW = msgspec.json.Decoder(_Row, strict=False)
_CALLS: msgspec.json.Decoder[list[_Call] | None] = msgspec.json.Decoder(list[_Call] | None)


class GeminiReader(Reader[_Row]):
    decoder = _ROW

    def __init__(self, file: HistoryFile) -> None:
        super().__init__(file.detail)
        self._file = file
        self._transcript = Transcript(GeminiCli.name, [])
        self._session: str | None = None
        self._begin()

    def _begin(self) -> None:
        conversation = Conversation(GeminiCli.name, folder=_project_root(self._file.path))
        self._context = Context(conversation, self.detail)
        self._transcript.conversations.append(conversation)
        self._open: _Row | None = None
        """The latest form of the reply that may yet be written again."""
        self._taken: set[str | None] = set()
        self._answered: set[object] = set()

    def so_far(self) -> list[Conversation]:
        return self._transcript.conversations

    def finish(self) -> Transcript:
        self._close()
        return self._transcript.without_empty()

    def read(self, row: _Row) -> None:
        if row.type == "gemini" and self._open and row.id == self._open.id:
            row.tokens = row.tokens or self._open.tokens
            self._open = row
        elif row.type in ("gemini", "user"):
            self._message(row)
        elif row.update:
            self._messages(row.update.messages, restated=True)
        elif row.patch or row.rewind:
            if row.rewind or (row.patch and row.patch.remove_ids):
                self._close()
                if not self._context.compacted:
                    self._context.fixed.note(BreakCause.CUT)
        elif row.session_id:
            self._header(row)
        elif row.type not in _NOTICES:
            raise UnknownRow

    def _header(self, row: _Row) -> None:
        if self._session not in (None, row.session_id):  # files that were joined into one
            self._close()
            self._begin()
        conversation, folder = self._context.conversation, Path(self._file.path).parent
        conversation.id = self._session = row.session_id
        conversation.subagent = row.kind == "subagent"
        if conversation.subagent and folder.parent.name == "chats":  # named after its parent
            conversation.id = safe_name(folder.name, "") or row.session_id
        self._messages(row.messages, restated=False)

    def _messages(self, messages: list[msgspec.Raw], *, restated: bool) -> None:
        """Reads a list of messages. A `restated` one may give old messages new ids."""
        restated &= bool(self._open or self._taken)
        before: _Row | None = None
        for raw in messages:
            try:
                message = decode(_ROW, raw)
                if restated and before and _follows_summary(message):
                    self.read(before)
                if not restated or message.tokens or _follows_summary(message):
                    self.read(message)
                before = message
            except Unreadable as error:
                self._file.skip(str(error) or "a message of unknown type")

    def _message(self, row: _Row) -> None:
        if row.id and row.id in self._taken:
            return
        self._close()
        if row.type == "gemini":
            self._open = row
            return
        self._taken.add(row.id)
        if self.detail:
            self._take_in(decode(ANY, row.content), "")

    def _close(self) -> None:
        row, self._open = self._open, None
        if row is None:
            return
        self._taken.add(row.id)
        try:
            self._reply(row)
        except Unreadable as error:  # its line has passed
            self._file.skip(str(error))

    def _reply(self, row: _Row) -> None:
        context, counts = self._context, row.tokens
        if counts and (counts.input or counts.output):
            usage = usage_from_context(
                counts.input + (counts.tool or 0),
                counts.cached or 0,
                0,
                counts.output + (counts.thoughts or 0),
            )
            time = parse_time(row.timestamp)
            key = row.id and f"{row.id} {row.timestamp}"
            context.send(Request(safe_name(row.model, "unknown"), usage, time, key))
        elif not row.model:  # the host wrote this itself
            if self.detail and _follows_summary(row):
                self._compact()
            return
        elif decode(ANY, row.content):  # with no words, it holds more calls of the reply before
            self._transcript.uncounted += 1
        if not self.detail:
            return
        if context.keeps_text:
            thoughts = "\n".join(all_strings(decode(ANY, row.thoughts)))
            calls.add_to_reply(context, reply_part(Kind.THINKING, thoughts))
        text = calls.text_of(decode(ANY, row.content))
        calls.add_to_reply(context, reply_part(Kind.REPLY, text))
        for call in decode(_CALLS, row.tool_calls) or ():
            kind = calls.kind_of(call.name, TOOLS, "mcp_")
            calls.add_call(context, kind, call.id, call.name, call.args)
            self._answered.discard(call.id)
            self._take_in(call.result, call.id)

    def _compact(self) -> None:
        """Notes a compaction, whose summary came just before as a prompt."""
        context = self._context
        summary = context.pending[-1:]
        context.compact()
        context.pending += (
            msgspec.structs.replace(part, source=source(Kind.SUMMARY)) for part in summary
        )
        self._answered.clear()

    def _take_in(self, content: object, call_id: str) -> None:
        """Adds a prompt or a result. Newer releases write a result twice, and it counts once."""
        context = self._context
        for part in content if isinstance(content, list) else [content]:
            match part:
                case {"functionResponse": {"response": response, **call}}:
                    if (answers := call_id or str(call.get("id"))) not in self._answered:
                        self._answered.add(answers)
                        text = "\n".join(all_strings(response))
                        calls.add_result(context, answers, text, _own_output)
                case str(text) | {"text": str(text)} if call_id:
                    calls.add_result(context, call_id, text, _own_output)
                case str(text) | {"text": str(text)}:
                    from_host = text.startswith("<session_context>")
                    context.add(Kind.REMINDER if from_host else Kind.PROMPT, text)
                case {"inlineData": _} | {"fileData": _}:
                    context.add(Kind.PROMPT, "", images=1)


def _follows_summary(row: _Row) -> bool:
    return row.type == "gemini" and not row.tokens and _AFTER_SUMMARY.encode() in bytes(row.content)


def _own_output(result: str) -> str:
    found = _OWN_OUTPUT.search(result)
    return found[1] if found else result


def _project_root(path: str) -> str:
    """Finds the working folder, which a session only hashes, in a file beside `chats/`."""
    for folder in Path(path).absolute().parents[:2]:
        marker = folder.parent / ".project_root"
        with suppress(OSError):
            if folder.name == "chats" and marker.is_file():
                return marker.read_text(errors="replace").strip()
    return ""
