"""Codex: a row for each item, and after each reply a usage record, a running count, or both."""

import re

import msgspec
from msgspec.structs import replace

from tare.conversation import Conversation, Kind, Part, Request, ToolUse, Usage
from tare.conversation.record import BreakCause, ItemKind
from tare.conversation.reported import InclusiveCounts
from tare.histories.agents.codex import rows
from tare.histories.agents.codex.calls import command_line, kind_of, own_output, tool_use
from tare.histories.agents.codex.prompt import PromptTracker
from tare.histories.readers.base import Context, Reader, parse_time, reply_part, safe_name
from tare.histories.readers.lines import UnknownRow, decode
from tare.histories.transcript import Detail, Transcript

_INSTRUCTIONS = ("# AGENTS.md", "<environment_context>", "<user_instructions>")
_RUNNING_CELL = re.compile(r"Script running with cell ID (\S+)")
_SESSION = re.compile(r"session[_ ]id\W{1,4}(\d+)", re.IGNORECASE)
_SESSION_WITHIN = 200
"""A running command's id stands this near the start or the end of its result."""


class CodexReader(Reader[rows.RolloutRow]):
    host = "codex"
    decoder = rows.ROW

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._conversation = Conversation(self.host)
        self._context = Context(self._conversation, detail)
        self._prompt_tracker = PromptTracker(self._context)
        self._model, self._tier = "", ""
        self._total: InclusiveCounts | None = None
        self._unpaired: tuple[str, Usage] | None = None
        """The last reply's usage, while only one of its two rows has come."""
        self._miscounted = 0
        self._reply: list[Part] = []
        # A call's result can be written before the count of the request that made the call.
        self._open_calls: set[str] = set()
        self._early_results: list[Part] = []
        self._script: ToolUse | None = None
        self._ran: list[str] = []
        self._cells: dict[str, str] = {}
        self._sessions: dict[str, str] = {}
        """The calls that started the commands that may still run."""

    def read(self, row: rows.RolloutRow) -> None:
        payload = row.payload
        if row.type == "event_msg":
            self._event(row, payload)
        elif row.type == "response_item":
            if payload.type not in rows.ITEM_TYPES:
                raise UnknownRow
            if self.detail:
                self._item(payload)
                if not self._reply and payload.type != "reasoning":
                    self._context.asked_at = row.timestamp
        elif row.type == "token_usage_record" and payload.usage:
            self._add_request(row, payload.usage)
        elif row.type == "turn_context":
            self._model = safe_name(payload.model, self._model)
            self._context.fixed.set(BreakCause.EFFORT, payload.effort)
        elif row.type == "session_meta":
            self._describe(payload)
        elif row.type == "compacted":
            last = self._conversation.requests[-1:]
            if payload.compaction_response_id in [x.request_id for x in last if x.request_id]:
                self._conversation.asides.append(self._context.withdraw())
            self._context.compact()
        elif row.type not in rows.ROW_TYPES:
            raise UnknownRow

    def so_far(self) -> list[Conversation]:
        return [self._conversation]

    def finish(self) -> Transcript:
        conversation = self._conversation
        if not conversation.requests:
            conversation.requests, conversation.asides = conversation.asides, []
        found = [conversation] if conversation.requests else []
        return Transcript(self.host, found, miscounted=self._miscounted)

    def _describe(self, meta: rows.Payload) -> None:
        conversation = self._conversation
        if conversation.id is not None:  # a fork repeats its parent's description after its own
            return
        conversation.id, conversation.folder = str(meta.id), str(meta.cwd or "")
        self._prompt_tracker.base(meta.base_instructions)
        conversation.forked_from = meta.forked_from_id
        conversation.subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                conversation.forked_from = meta.forked_from_id or parent

    def _event(self, row: rows.RolloutRow, event: rows.Payload) -> None:
        if event.type == "token_count" and (info := event.info):
            total, earlier = info.total_token_usage, self._total
            if total is not None and total == earlier:  # the event is repeated with each rate limit
                return
            self._total = total or earlier
            counts = info.last_token_usage or (total and total.since(earlier or InclusiveCounts()))
            self._add_request(row, counts or InclusiveCounts())
        elif event.thread_settings and (tier := event.thread_settings.service_tier):
            self._tier = "" if tier in ("auto", "default", "standard") else safe_name(tier, "")
        elif event.type == "thread_rolled_back":
            self._context.fixed.note(BreakCause.CUT)
        elif event.type == "item_completed" and self._script:
            item = decode(rows.COMPLETED, event.item)
            if item and item.type == "CommandExecution":
                self._ran.append(command_line(item.command))
            elif item and item.type == "McpToolCall":
                self._context.fixed.use(ItemKind.SERVER, str(item.server))

    def _add_request(self, row: rows.RolloutRow, counts: InclusiveCounts) -> None:
        usage = counts.usage()
        if not usage.total:
            return
        unpaired, self._unpaired = self._unpaired, (row.type, usage)
        response, requests = row.payload.response_id, self._conversation.requests
        if unpaired and unpaired[0] != row.type and unpaired[1] == usage:
            self._unpaired = None
            if response and requests:
                requests[-1].request_id = response
            return
        self._miscounted += counts.disagrees()
        # A copy keeps the counts, and the reply's id or else the time.
        time = parse_time(row.timestamp)
        mark = f"{row.payload.thread_id} {response}" if response else time and row.timestamp
        key = f"{mark} {usage.context} {usage.cache_read} {usage.output}" if mark else None
        request = Request(self._model or "unknown", usage, time, key, response, self._tier)
        # A count before a fork's first turn is its parent's.
        request.billed = bool(self._model or not self._conversation.forked_from)
        for part in self._reply:
            self._context.wrote(request, part)
        self._context.send(request)
        self._context.pending += self._early_results
        self._context.asked_at = row.timestamp if self.detail else None
        self._reply, self._early_results, self._open_calls = [], [], set()

    def _item(self, item: rows.Payload) -> None:
        if item.type in rows.CALLS:
            self._call(item, item.call_id or "")
        elif item.type in rows.RESULTS:
            self._result(item, item.call_id or "")
        elif item.type == "additional_tools":
            self._prompt_tracker.tools(item.tools)
        elif item.type == "reasoning" and self._context.keeps_text:
            thought = "\n".join(filter(None, (_text(x)[0] for x in (item.summary, item.content))))
            self._reply.append(reply_part(Kind.THINKING, thought))
        elif item.type in ("message", "agent_message"):
            text, images = _text(item.content)
            if item.role == "assistant":
                self._reply.append(reply_part(Kind.REPLY, text))
                return
            self._prompt_tracker.message(item)
            from_host = item.role in ("developer", "system") or text.startswith(_INSTRUCTIONS)
            self._context.add(Kind.REMINDER if from_host else Kind.PROMPT, text, images)

    def _call(self, item: rows.Payload, call_id: str) -> None:
        tool = item.name or item.type or ""
        if item.namespace and item.namespace.startswith("mcp__"):
            tool = f"{item.namespace.rstrip('_')}__{tool}"
        self._conversation.defers_schemas |= tool in ("exec", "tool_search_call")
        arguments = max(item.arguments, item.input, item.action, key=len)
        use = tool_use(call_id, tool, arguments)
        self._prompt_tracker.call(use)
        self._open_calls.add(call_id)
        self._reply.append(self._context.call(kind_of(use.name), use, len(arguments)))
        if tool == "wait" and (script := self._cells.get(str(use.arguments.get("cell_id")))):
            self._context.continues(call_id, script)
        alone = tool == "exec" and len(self._open_calls) == 1
        self._script, self._ran = use if alone else None, []
        polled = use.name == "write_stdin" and _SESSION.search(str(use.arguments))
        if polled and (command := self._sessions.get(polled[1])):
            self._context.continues(call_id, command)
            self._script = None

    def _result(self, item: rows.Payload, call_id: str) -> None:
        if (script := self._script) and script.id == call_id and self._ran:
            # A script can compute its commands, so those that Codex saw it run are surer.
            ran = replace(script, name="exec_command", command="\n".join(self._ran))
            self._context.call(Kind.SHELL, ran, 0)
        self._script = None
        listing = item.type == "tool_search_output"
        text, images = (
            (bytes(item.tools).decode(errors="replace"), 0) if listing else _text(item.output)
        )
        if cell := _RUNNING_CELL.match(text):
            self._cells[cell[1]] = call_id
        if session := _SESSION.search(f"{text[:_SESSION_WITHIN]} {text[-_SESSION_WITHIN:]}"):
            self._sessions[session[1]] = call_id
        part = self._context.result(call_id, text, images, own_output)
        if call_id in self._open_calls:
            self._early_results.append(part)
        else:
            self._context.pending.append(part)


def _text(content: msgspec.Raw) -> tuple[str, int]:
    """The text of a message or a result, and how many images came with it."""
    value = decode(rows.CONTENT, content)
    if isinstance(value, str):
        return value, 0
    parts = [value] if isinstance(value, rows.RolloutText) else value or []
    texts = (x.text or (x.content if isinstance(x.content, str) else "") for x in parts)
    return "\n".join(texts), sum(part.type == "input_image" for part in parts)
