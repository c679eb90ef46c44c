"""opencode: a reply is one message, which holds its counts, its calls and their results."""

import re
from collections.abc import Iterator, Sequence

from tare.conversation import Conversation, Kind, Request
from tare.conversation.record import BreakCause
from tare.histories.agents.opencode import TOOLS, Opencode, rows
from tare.histories.readers import calls
from tare.histories.readers.base import (
    Context,
    Reader,
    all_strings,
    from_milliseconds,
    reply_part,
    safe_name,
)
from tare.histories.readers.file import HistoryFile
from tare.histories.readers.lines import ANY, Unreadable, decode
from tare.histories.transcript import Transcript

_WRAPPING = re.compile(r"\n\n<(?:bash|shell)_metadata>.*", re.S)


class OpencodeReader(Reader[rows.Export]):
    decoder = rows.EXPORT

    def __init__(self, file: HistoryFile) -> None:
        super().__init__(file.detail)
        self._file = file
        self._transcript = Transcript(Opencode.name, [])

    def so_far(self) -> list[Conversation]:
        return self._transcript.conversations

    def finish(self) -> Transcript:
        return self._transcript.without_empty()

    def read(self, export: rows.Export) -> None:
        self.begin(export.info)
        for raw in export.messages:
            try:
                message = decode(rows.MESSAGE, raw)
                if message.info:
                    message.info.content, message = message.parts, message.info
                self.take(message)
            except Unreadable as error:
                self._file.skip(f"a message: {error}")

    def begin(self, session: rows.Session) -> None:
        conversation = Conversation(
            Opencode.name,
            subagent=bool(session.parent_id),
            id=session.parent_id or session.id,
            folder=session.directory or session.location.directory,
        )
        self._transcript.conversations.append(conversation)
        self._context = Context(conversation, self.detail)
        self._has_steps, self._model = session.has_steps, "unknown"

    def take(self, message: rows.Message, stored_parts: Sequence[bytes] = ()) -> None:
        """`stored_parts` are those that the database keeps apart from the message."""
        kind = message.role or message.type
        if kind in ("assistant", "compaction"):
            self._model = safe_name(
                message.model.id if message.model else message.model_id, self._model
            )
            if kind == "compaction" or bytes(message.summary) == b"true":
                self._compaction(message, stored_parts)
            else:
                self._reply(message, stored_parts)
        elif message.tokens or not kind:
            raise Unreadable("of a kind that tare does not know")
        elif self.detail:
            self._prompt(kind, message, stored_parts)

    def _parts(self, message: rows.Message, stored: Sequence[bytes]) -> Iterator[rows.MessagePart]:
        for data in stored:
            try:
                yield decode(rows.PART, data)
            except Unreadable as error:
                self._file.skip(f"a part of a message: {error}")
        yield from decode(rows.PARTS, message.content) or ()

    def _request(self, message: rows.Message, counts: rows.Counts | None) -> Request | None:
        if counts is None or not (usage := counts.usage()).total:
            self._transcript.uncounted += bytes(message.error) == b"null"  # an error is not billed
            return None
        times = message.time
        # A fork's copy has a new id, and keeps the times and the counts.
        key = f"{times.created} {times.completed} {usage.context} {usage.output}"
        ended = from_milliseconds(times.streamed or times.completed or times.created)
        request = Request(self._model, usage, ended, key if ended else None)
        if self.detail:
            request.started = from_milliseconds(times.created)
        return request

    def _reply(self, message: rows.Message, stored: Sequence[bytes]) -> None:
        if self.detail:
            self._context.fixed.set(BreakCause.EFFORT, message.variant)
        if self._has_steps and self._steps(message, stored):
            return
        if request := self._request(message, message.tokens):
            self._context.send(request)
            for part in self._parts(message, stored) if self.detail else ():
                self._wrote(request, part)

    def _steps(self, message: rows.Message, stored: Sequence[bytes]) -> bool:
        """Reads a request from each finished step. Gives whether there was any."""
        step: list[rows.MessagePart] = []
        found = False
        for part in self._parts(message, stored):
            step.append(part)
            if part.type == "step-finish":
                if request := self._request(message, part.tokens):
                    self._context.send(request)
                    for written_part in step if self.detail else ():
                        self._wrote(request, written_part)
                step, found = [], True
        return found

    def _wrote(self, request: Request, part: rows.MessagePart) -> None:
        context = self._context
        if part.type == "tool" and (state := part.state):
            tool, call_id = part.tool or part.name, part.call_id or part.id
            kind = TOOLS.get(tool, Kind.MCP if "_" in tool else Kind.OTHER_TOOL)
            calls.add_call(context, kind, call_id, tool, state.input)
            result = state.output or state.content or "\n".join(all_strings(state.error))
            calls.add_result(context, call_id, result, _own_output)
        elif part.type in ("text", "reasoning"):
            kind = Kind.REPLY if part.type == "text" else Kind.THINKING
            context.wrote(request, reply_part(kind, part.text))

    def _compaction(self, message: rows.Message, stored: Sequence[bytes]) -> None:
        context = self._context
        if message.tokens and (request := self._request(message, message.tokens)):
            request.by_subagent = context.conversation.subagent
            context.conversation.asides.append(request)
        if self.detail and bytes(message.error) == b"null":
            context.compact()
            texts = [x.text for x in self._parts(message, stored) if x.type == "text"]
            context.add(Kind.SUMMARY, "\n".join(texts or all_strings(decode(ANY, message.summary))))

    def _prompt(self, kind: str, message: rows.Message, stored: Sequence[bytes]) -> None:
        context, origin = self._context, Kind.PROMPT if kind == "user" else Kind.REMINDER
        context.add(origin, *calls.text_and_images(decode(ANY, message.text)))
        for part in self._parts(message, stored) if kind == "user" else ():
            if not part.ignored:
                images = part.mime.startswith("image/")
                context.add(Kind.REMINDER if part.synthetic else origin, part.text, images)


def _own_output(result: str) -> str:
    return _WRAPPING.sub("", result)
