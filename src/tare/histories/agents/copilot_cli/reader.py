"""Copilot CLI: one file of events for a session and its subagents, with a record for each reply."""

import re
from datetime import timedelta

from tare.conversation import Conversation, Kind, Request, Usage
from tare.conversation.record import BreakCause, FixedItem, ItemKind, Unrecorded
from tare.counting.rough import rough_count
from tare.histories.agents.copilot_cli import TOOLS, CopilotCli, rows
from tare.histories.agents.copilot_cli.running_totals import RunningTotals
from tare.histories.readers import calls
from tare.histories.readers.base import Context, Reader, parse_time, reply_part, safe_name
from tare.histories.readers.lines import ANY, UnknownFormat, UnknownRow, Unreadable, decode
from tare.histories.readers.lump_sums import split
from tare.histories.transcript import Detail, Transcript

_VERSIONS = None, 1, "1"
"""The versions of the format that tare can read. A number may be written as text."""
_FREE_EVENTS = re.compile(
    r"abort|assistant\.(turn_|reasoning)|(hook|model|permission|skill|subagent|tool)\."
    r"|session\.(compaction_start|context_changed|error|info|mode_|plan_|task_|usage_check|warning)"
)
"""These events add nothing to the bill, though some repeat its counts."""
_CUTS = "session.truncation", "session.context_cleared"
_TEXTS = "user.message", "system.message", "system.notification", "tool.execution_complete"
_STEPS = None, "conversation-agent", "conversation-subagent", "conversation-user"
"""Any other kind of request, such as one for a title, is no step of the conversation."""
_DAY_IN_MILLISECONDS = 86_400_000
"""No request takes a day, so a longer duration is damage."""
_WRAPPING = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code -?\d+>\Z")


class CopilotReader(Reader[rows.Event]):
    decoder = rows.EVENT

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._transcript = Transcript(CopilotCli.name, [])
        self._begin(None, "")

    def _begin(self, session: str | None, folder: str) -> None:
        self._session, self._folder, self._model = session, folder, "unknown"
        self._contexts: dict[str | None, Context] = {}
        self._totals = RunningTotals()
        self._recorded: set[object] = set()
        """The requests that have a usage record."""
        self._output_only: dict[object, Request] = {}
        self._compaction_is_counted = False

    def so_far(self) -> list[Conversation]:
        return self._transcript.conversations

    def finish(self) -> Transcript:
        return self._transcript.without_empty()

    def read(self, event: rows.Event) -> None:
        kind, data = event.type, event.data
        if kind == "session.usage_record":
            self._record(event, data.usage)
        elif kind == "assistant.message":
            self._reply(event, data)
        elif kind in _TEXTS:
            if self.detail:
                _take_in(self._context(event), kind, data)
        elif kind == "session.start":
            if data.version not in _VERSIONS:
                raise UnknownFormat(CopilotCli.title, data.version)
            folder = data.context.get("cwd") if isinstance(data.context, dict) else None
            self._begin(_text(data.session_id) or None, _text(folder))
            self._model = safe_name(_text(data.selected_model), self._model)
        elif kind in ("session.resume", "session.model_change"):
            if not event.agent_id:
                self._model = safe_name(_text(data.new_model or data.selected_model), self._model)
            if kind == "session.resume":
                self._totals.resume()
        elif kind == "session.compaction_complete":
            self._compaction(event, data)
        elif kind == "session.shutdown":
            shutdown = _request(event, "", Usage())
            unseen = self._totals.settle(data.model_metrics or {}, shutdown)
            self._context(event).conversation.asides += unseen
        elif kind in _CUTS:
            self._context(event).fixed.note(BreakCause.CUT)
        elif not _FREE_EVENTS.match(kind):
            raise UnknownRow

    def _context(self, event: rows.Event) -> Context:
        agent = event.agent_id or _text(event.data.parent_tool_call_id) or None
        if agent not in self._contexts:
            conversation = Conversation(
                CopilotCli.name, subagent=bool(agent), id=self._session, folder=self._folder
            )
            self._contexts[agent] = Context(conversation, self.detail)
            self._transcript.conversations.append(conversation)
        return self._contexts[agent]

    def _record(self, event: rows.Event, counts: rows.Counts | None) -> None:
        if counts is None:
            raise Unreadable("a usage record without counts")
        context = self._context(event)
        request = _request(event, safe_name(counts.model, self._model), counts.usage())
        usage_id = (counts.accounting and counts.accounting.usage_id) or counts.api_call_id
        request.message_id = usage_id or request.message_id
        self._recorded.add(counts.api_call_id or context)
        if not request.usage.total:
            self._transcript.uncounted += 1
            return
        self._totals.since(request.model).counted.append(request.usage)
        if counts.interaction_type not in _STEPS:
            self._compaction_is_counted |= counts.interaction_type == "conversation-compaction"
            _add_aside(context, request)
            return
        if request.time and counts.duration and 0 < counts.duration < _DAY_IN_MILLISECONDS:
            request.started = request.time - timedelta(milliseconds=counts.duration)
        if self.detail:
            context.fixed.set(BreakCause.EFFORT, counts.reasoning_effort)
            tools = counts.tool_token_count
            if tools and context.fixed.set(BreakCause.TOOLS, tools):
                context.fixed.put("tools", [FixedItem(ItemKind.TOOLS, "", tools)])
        context.send(request)

    def _reply(self, event: rows.Event, data: rows.EventData) -> None:
        context, call_id = self._context(event), _text(data.api_call_id)
        if not (call_id in self._recorded or context in self._recorded):
            if not (self._recorded and data.output_tokens is None):
                self._count_output(event, context, call_id)
            return
        if not self.detail:
            return
        if context.keeps_text:
            thought = _text(decode(ANY, data.reasoning_text))
            calls.add_to_reply(context, reply_part(Kind.THINKING, thought))
        calls.add_to_reply(context, reply_part(Kind.REPLY, _text(decode(ANY, data.content))))
        for call in decode(rows.TOOL_REQUESTS, data.tool_requests) or ():
            kind = Kind.MCP if call.mcp_server_name else calls.kind_of(call.name, TOOLS)
            calls.add_call(context, kind, call.tool_call_id, call.name, call.arguments)

    def _count_output(self, event: rows.Event, context: Context, call_id: str) -> None:
        """Counts a reply of an older release, which has no usage record and may repeat."""
        context.pending.clear()
        usage = Usage(output=event.data.output_tokens or 0)
        if earlier := self._output_only.get(call_id):
            earlier.usage = max(earlier.usage, usage, key=lambda x: x.total)
            return
        request = _request(event, safe_name(_text(event.data.model), self._model), usage)
        request.unrecorded = Unrecorded.INPUT
        if call_id:
            self._output_only[call_id] = request
        self._totals.since(request.model).output_only.append(request)
        _add_aside(context, request)

    def _compaction(self, event: rows.Event, data: rows.EventData) -> None:
        context, counts = self._context(event), data.compaction_tokens_used
        is_counted, self._compaction_is_counted = self._compaction_is_counted, False
        if data.success and self.detail:
            # It works in the background, so the latest results come after the summary.
            latest = context.pending[:]
            context.compact()
            context.add(Kind.SUMMARY, _text(data.summary_content))
            context.pending += latest
        if counts and not is_counted and counts.usage().total:
            request = _request(event, safe_name(counts.model, self._model), counts.usage())
            for share in split(request, counts.request_count or 1):
                share.unrecorded = None  # a summary's request is no step of the context anyway
                self._totals.since(share.model).compactions.append(share.usage)
                _add_aside(context, share)


def _request(event: rows.Event, model: str, usage: Usage) -> Request:
    key = f"{event.id} {event.timestamp}" if event.id or event.timestamp else None
    return Request(model, usage, parse_time(event.timestamp), key)


def _add_aside(context: Context, request: Request) -> None:
    request.by_subagent = context.conversation.subagent
    context.conversation.asides.append(request)


def _take_in(context: Context, kind: str, data: rows.EventData) -> None:
    if kind == "tool.execution_complete":
        result = decode(rows.TOOL_RESULT, data.result) or decode(rows.TOOL_RESULT, data.error)
        content = (
            result.content or result.message if isinstance(result, rows.ToolResult) else result
        )
        calls.add_result(context, _text(data.tool_call_id), content, _own_output)
        return
    text = _text(decode(ANY, data.transformed_content) or decode(ANY, data.content))
    if kind != "system.message":
        context.add(Kind.PROMPT if kind == "user.message" else Kind.REMINDER, text)
    elif context.fixed.set(BreakCause.PROMPT, hash(text)):
        context.fixed.put("system", [FixedItem(ItemKind.PROMPT, "", rough_count(text))])


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _own_output(result: str) -> str:
    return _WRAPPING.sub("", result)
