"""Claude Code: a row for each content block, and a message's usage repeated on each of them."""

import re

import msgspec
from msgspec.structs import astuple, replace

from tare.conversation import Conversation, Kind, Part, Request, ToolUse
from tare.conversation.families import classify
from tare.conversation.reported import AnthropicCounts
from tare.histories.agents.claude_code import TOOLS, prompt, rows
from tare.histories.agents.claude_code.replies import OpenReply
from tare.histories.readers.base import (
    Context,
    Reader,
    all_strings,
    parse_time,
    reply_part,
    safe_name,
)
from tare.histories.readers.calls import kind_of
from tare.histories.readers.lines import ANY, UnknownRow, Unreadable, decode
from tare.histories.transcript import Detail, HostTotal, Transcript

_CONTEXT_ROWS = frozenset({"attachment", "system", "user"})
_WRAPPING = re.compile(r"\AExit code \d+\n|\s*<system-reminder>.*", re.S)


class ClaudeCodeReader(Reader[rows.SessionRow]):
    host = "claude-code"
    decoder = rows.ROW

    def __init__(self, detail: Detail) -> None:
        super().__init__(detail)
        self._contexts: dict[str | bool, Context] = {}
        self._replies: dict[Context, OpenReply] = {}
        self._prompt_tracker = prompt.PromptTracker()
        self._forks: set[str | None] = set()
        self._transcript = Transcript(self.host, [])

    def so_far(self) -> list[Conversation]:
        return self._transcript.conversations

    def finish(self) -> Transcript:
        for context in list(self._replies):
            self._close(context)
        if main := self._contexts.get(False):
            main.conversation.last_rows = self._prompt_tracker.last_rows(main)
        found = self._transcript
        return replace(found, conversations=[x for x in found.conversations if x.requests])

    def read(self, row: rows.SessionRow) -> None:
        kind, message = row.type, row.message
        if kind == "assistant":
            if not isinstance(message, rows.SessionMessage) or message.usage is None:
                raise Unreadable("a reply without usage")
            self._reply(self._context(row), row, message, message.usage)
        elif kind == "progress":
            if isinstance(row.data, rows.ProgressData):
                self._progress(row, row.data)
        elif kind in _CONTEXT_ROWS:
            context = self._context(row)
            if kind == "user" and (reply := self._replies.get(context)):
                reply.answered = True
            if self.detail:
                self._prompt_tracker.place(context, row)
                _observe(context, row)
                if kind == "user":
                    context.asked_at = row.timestamp
        elif kind == "cost-state" and row.session_id:  # the session's total so far
            tokens = sum(n or 0 for x in (row.model_usage or {}).values() for n in astuple(x))
            self._transcript.host_totals[row.session_id] = HostTotal(tokens, row.total_cost or 0)
        elif kind in ("api-request", "api-request-shape") and self.detail:
            self._prompt_tracker.request(row)
        elif kind == "fork-context-ref":
            self._forks.add(row.agent_id)
        elif kind not in rows.ROW_TYPES:
            raise UnknownRow

    def _context(self, row: rows.SessionRow) -> Context:
        chain = (row.agent_id or True) if row.is_sidechain else False
        context = self._contexts.get(chain)
        if context and (known := context.conversation).id == row.session_id and known.folder:
            return context
        # A resumed session changes its id and keeps its parent row; a new one has no parent.
        if context is None or (row.session_id != context.conversation.id and not row.parent_uuid):
            conversation = Conversation(self.host, subagent=bool(chain))
            conversation.keeps_parents_model = bool(chain) and row.agent_id in self._forks
            context = self._contexts[chain] = Context(conversation, self.detail)
            self._transcript.conversations.append(conversation)
        conversation = context.conversation
        conversation.id = row.session_id
        conversation.folder = conversation.folder or row.cwd or ""
        return context

    def _progress(self, row: rows.SessionRow, progress: rows.ProgressData) -> None:
        inner = progress.message
        if isinstance(inner, rows.SessionRow) and inner.type in ("user", "assistant"):
            inner.is_sidechain, inner.agent_id = True, progress.agent_id
            inner.session_id, inner.cwd = row.session_id, row.cwd
            self.read(inner)
        elif self.detail and progress.command:
            _note_hook(self._context(row), progress.command)

    def _reply(
        self,
        context: Context,
        row: rows.SessionRow,
        message: rows.SessionMessage,
        counts: AnthropicCounts,
    ) -> None:
        usage, reply = counts.usage(), self._replies.get(context)
        if not (reply and reply.goes_on_in(row, message.id, usage)):
            if message.model == "<synthetic>" and not usage.total:  # one of the host's own notices
                return
            if reply:
                self._close(context)
            model, time = safe_name(message.model, "unknown"), parse_time(row.timestamp)
            request = Request(model, usage, time, message.id or None, row.request_id)
            reply = self._replies[context] = OpenReply(request, counts)
            if self.detail:
                self._prompt_tracker.before_reply(context, row)
            context.send(request)
        reply.take(message, counts, usage)
        if self.detail:
            self._prompt_tracker.place(context, row)
            if message.diagnostics and (reason := prompt.miss_reason(message.diagnostics)):
                reply.request.miss_reason = reason
            for block in _blocks(message.content):
                if block.type != "thinking" or context.keeps_text:
                    context.wrote(reply.request, _written(context, block))

    def _close(self, context: Context) -> None:
        reply = self._replies.pop(context)
        reply.close(context.conversation)
        self._transcript.miscounted += reply.counts.disagrees()
        if not reply.request.usage.total:
            context.withdraw()
            self._transcript.uncounted += 1


def _blocks(content: msgspec.Raw) -> list[rows.SessionBlock]:
    value = decode(rows.CONTENT, content)
    return [rows.SessionBlock("text", value)] if isinstance(value, str) else value or []


def _text(content: object) -> tuple[str, int]:
    """A result's text, and how many images came with it."""
    if isinstance(content, str):
        return content, 0
    blocks = [x for x in content if isinstance(x, dict)] if isinstance(content, list) else []
    images = sum(x.get("type") == "image" for x in blocks)
    return "\n".join(str(x.get("text", "")) for x in blocks), images


def _output(result: str) -> str:
    return _WRAPPING.sub("", result)


def _written(context: Context, block: rows.SessionBlock) -> Part:
    if block.type == "thinking":
        return reply_part(Kind.THINKING, decode(rows.WORDS, block.thinking) or "")
    if block.type != "tool_use":
        return reply_part(Kind.REPLY, block.text)
    prompt.note_call(context, block)
    kind = kind_of(block.name, TOOLS)
    if not (context.keeps_text or kind is Kind.SHELL or block.name == "Skill"):
        return context.call(kind, ToolUse(block.id, block.name), len(block.input))
    arguments = decode(rows.OBJECT, block.input) or {}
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
        context.fixed.forget_listings()  # the host sends again those that it keeps
    elif row.subtype == "stop_hook_summary":
        for hook in decode(rows.HOOKS, row.hook_infos) or ():
            _note_hook(context, hook.command)
    elif row.type == "user" and isinstance(row.message, rows.SessionMessage):
        if row.is_compact_summary:
            context.compact()
            context.add(Kind.SUMMARY, *_text(decode(ANY, row.message.content)))
        else:
            _prompt(context, row.message.content)


def _prompt(context: Context, content: msgspec.Raw) -> None:
    for block in _blocks(content):
        if block.type == "tool_result":
            text, images = _text(block.content)
            context.pending.append(context.result(block.tool_use_id, text, images, _output))
        else:
            prompt.note_prompt(context, block.text)
            context.add(Kind.PROMPT, block.text, block.type == "image")


def _attach(context: Context, attachment: dict[str, object], rendered: object) -> None:
    prompt.note_attachment(context, attachment, rendered)
    names = all_strings(attachment.get("addedNames"))
    match attachment.get("type"):
        case "deferred_tools_delta":
            context.conversation.defers_schemas = True
            tools = [tool for tool in names if tool.startswith("mcp__")]
            context.conversation.names.update(tools)
            context.add(Kind.MCP_LISTING, "\n".join(tools))
        case "mcp_instructions_delta":
            context.conversation.names.update(names)
            context.add(Kind.MCP_LISTING, "".join(all_strings(attachment.get("addedBlocks"))))
        case "hook_success":
            _note_hook(context, attachment.get("command"))
            context.add(Kind.REMINDER, "".join(all_strings(attachment.get("content"))))
        case _:
            shown = [attachment.get(key) for key in ("content", "prompt", "snippet", "addedLines")]
            context.add(Kind.REMINDER, "".join(all_strings(rendered or shown)))


def _note_hook(context: Context, command: object) -> None:
    if isinstance(command, str):
        context.conversation.names.update(classify(command.replace('"', "")).programs)
