"""A recording of `tare record`: whole requests, which are sorted here into their conversations."""

from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from tare.conversation import Conversation, Kind, Part, Request, ToolUse, Usage
from tare.conversation.record import BreakCause, FixedItem, ItemKind
from tare.conversation.reported import split_iterations
from tare.counting.rough import rough_count
from tare.errors import InputError
from tare.gateway import Piece, Prompt, Reply
from tare.gateway.apis.content import arguments
from tare.gateway.apis.forms import BY_MODEL
from tare.gateway.metering import ProviderStore
from tare.gateway.recording import RecordedEmbedding, read_recording
from tare.histories.readers.base import Context, reply_part, safe_name, size_of
from tare.histories.readers.fixed_prompt import server_of, tool_items
from tare.histories.transcript import RECORDING, Detail, Skipped, Transcript

_TOOLS = {
    **dict.fromkeys(("bash", "shell", "execute", "exec_command", "run_shell_command"), Kind.SHELL),
    **dict.fromkeys(("read", "read_file", "grep", "glob", "ls"), Kind.CODE),
    **dict.fromkeys(("webfetch", "websearch", "web_fetch", "web_search"), Kind.WEB),
}
_KINDS = {"user": Kind.PROMPT, "assistant": Kind.REPLY, "system": Kind.REMINDER}


def read(path: str, detail: Detail) -> Transcript:
    try:
        recording = read_recording(Path(path))
    except InputError as error:
        return Transcript(RECORDING, [], Skipped(1, "", 1, str(error).removeprefix(f"{path}: ")))
    threads, held = _Threads(detail), ProviderStore()
    uncounted = miscounted = 0
    for exchange in recording.exchanges:
        reply = exchange.reply
        if not (reply and reply.usage):
            uncounted += exchange.raw.status == 200  # an error is not billed
            continue
        asked = exchange.request
        whole = reply.as_request(safe_name(reply.model or asked.model, "unknown"))
        _stamp(whole, exchange.started, exchange.number)
        conversation = threads.add(whole, held.whole(asked), reply)
        if reply.iterations:
            conversation.requests[-1:], asides = split_iterations(whole, reply.iterations)
            conversation.asides += asides
        if exchange.hung_up:  # the count of its output was still to come
            shown = sum(rough_count(piece.text) for piece in reply.pieces)
            whole.unwritten = max(0, shown - whole.usage.output)
        miscounted += reply.miscounted
        held.keep(asked, reply)
    answered = [x for x in recording.embeddings if x.raw.status == 200]
    embedded = [*filter(None, map(_embedding_request, answered))]
    uncounted += len(answered) - len(embedded)
    uncounted += sum(x.may_be_paid for x in recording.others)
    conversations = threads.conversations
    if conversations:
        conversations[0].asides += embedded
    elif embedded:  # a conversation needs a request
        conversations = [Conversation(RECORDING, embedded[:1], embedded[1:], id="embeddings")]
    cut = Skipped(1, "", recording.lines + 1, "the recording was cut short here")
    skipped = cut if recording.is_cut else None
    return Transcript(RECORDING, conversations, skipped, uncounted=uncounted, miscounted=miscounted)


def exchange_id(started: float, number: int) -> str:
    """Makes an id for a reply, since some servers repeat their own."""
    return f"{started} {number}"


def _stamp(request: Request, started: float, number: int) -> Request:
    request.time = datetime.fromtimestamp(started, UTC)
    request.message_id = exchange_id(started, number)
    return request


def _embedding_request(exchange: RecordedEmbedding) -> Request | None:
    if not exchange.tokens:
        return None
    request = Request(safe_name(exchange.model, "unknown"), Usage(input=exchange.tokens))
    return _stamp(request, exchange.started, exchange.number)


class _Threads:
    """Sorts a recording's requests into conversations, by what each one continues."""

    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self.conversations: list[Conversation] = []
        self._turns: dict[Context, int] = {}
        self._open: dict[Hashable, list[tuple[Context, int]]] = {}
        """By what a next request would hold: a context, and how many requests it had then."""

    def add(self, request: Request, prompt: Prompt, reply: Reply) -> Conversation:
        fixed = [*takewhile(lambda x: x.kind in ("tool", "system"), prompt.pieces)]
        said, news = prompt.pieces[len(fixed) :], prompt.news
        older = said[: max(0, len(said) - len(news))]
        last_reply = [*takewhile(lambda x: x.kind in BY_MODEL, reversed(older))][::-1]
        context = older and self._continued(older[: len(older) - len(last_reply)], last_reply)
        if not context:
            context, last_reply, news = Context(Conversation(RECORDING), self._detail), [], said
            self.conversations.append(context.conversation)
            began = f"{request.time:%H%M%S%f}"[:-3]  # to the millisecond
            context.conversation.id = f"chat-{len(self.conversations)}-{began}"
        for piece in last_reply:  # some clients give a call an id of their own
            _written(context, piece)
        for piece in news:
            _add(context, piece)
        _fix(context, fixed, prompt.settings)
        context.send(request)
        for piece in reply.pieces:
            context.wrote(request, _written(context, piece))
        context.fixed.credit(request)
        next_turn = self._turns[context] = self._turns.get(context, 0) + 1
        for key in _keys(said, reply.pieces):
            self._open.setdefault(key, []).append((context, next_turn))
        return context.conversation

    def _continued(self, history: Sequence[Piece], reply: Sequence[Piece]) -> Context | None:
        for key in _keys(history, reply):
            waiting = self._open.get(key, [])
            while waiting:
                context, requests = waiting.pop()
                if requests == self._turns[context]:
                    return context
        return None


def _keys(history: Sequence[Piece], reply: Sequence[Piece]) -> list[Hashable]:
    """Gives the keys by which a next request is known, the surest first.

    An app may trim its history, or reword what the model said.
    """
    before = hash(tuple(x.text for x in history))
    words = "".join(x.name + x.text.strip() for x in reply if x.kind != "thinking")
    return [(before, hash(words)), (before, None), (None, hash(words))]


def _fix(context: Context, pieces: Sequence[Piece], settings: dict[str, str]) -> None:
    fixed = context.fixed
    tools = [x for x in pieces if x.kind == "tool" and not x.deferred]
    system = "".join(x.text for x in pieces if x.kind == "system")
    if fixed.set(BreakCause.TOOLS, [x.text for x in tools]):
        fixed.put("tools", tool_items((x.name, x.text) for x in tools))
    if fixed.set(BreakCause.PROMPT, system):
        fixed.put("system", [FixedItem(ItemKind.PROMPT, "", rough_count(system))])
    fixed.set(BreakCause.EFFORT, (settings.get("thinking"), settings.get("effort")))


def _add(context: Context, piece: Piece) -> None:
    if piece.kind == "result":
        context.pending.append(context.result(piece.call_id or piece.name, piece.text, 0, str))
    elif piece.kind == "media":
        context.add(Kind.PROMPT, "", images=1)
    elif piece.kind == "call":
        context.pending.append(_written(context, piece))
    elif piece.kind != "thinking":
        context.add(_KINDS.get(piece.kind, Kind.MCP_LISTING), piece.text)


def _written(context: Context, piece: Piece) -> Part:
    if piece.kind != "call":
        return reply_part(Kind.THINKING if piece.kind == "thinking" else Kind.REPLY, piece.text)
    given, kind = arguments(piece.text), _TOOLS.get(piece.name.lower(), Kind.OTHER_TOOL)
    command = given.get("command") or given.get("cmd")
    if server := server_of(piece.name):
        kind = Kind.MCP
        context.fixed.use(ItemKind.SERVER, server)
    elif kind is Kind.SHELL and not isinstance(command, str):
        kind = Kind.OTHER_TOOL
    command = str(command) if kind is Kind.SHELL else ""
    use = ToolUse(piece.call_id or piece.name, piece.name, given, command)
    return context.call(kind, use, size_of(piece.text))
