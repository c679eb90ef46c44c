"""Mode W's model: scripted replies from the gateway, which also sees what was sent."""

import asyncio
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from tare.counting import tokenizer
from tare.frameworks.proof import Disproved, ScriptLines
from tare.frameworks.workers import Endpoint
from tare.frameworks.workload import INPUT, SYSTEM, TASK, TOOL, Workload, fixture
from tare.gateway import Call, Exchange, Gateway, ModelRequest, Piece, Prompt, Reply, serve
from tare.gateway.apis.content import call, tool
from tare.gateway.apis.forms import Pacing

_KEY = "tare-dummy"
_AGENT_MARK = re.compile(rb"For agent (\w+)\.")


class ReplyPace(NamedTuple):
    """How a model's replies come. A call is one chunk, and the closing reply is `chunks`."""

    chunks: int
    first_seconds: float = 0
    gap_seconds: float = 0

    def seconds(self, calls: int) -> float:
        """That a conversation takes if the client takes none."""
        return (calls + 1) * self.first_seconds + (self.chunks - 1) * self.gap_seconds

    def words(self, agent_name: str) -> list[str]:
        """Each chunk names its agent and its place, so that none can stand in for another."""
        return [f"{agent_name}x{index}" for index in range(self.chunks)]


@dataclass
class _Barrier:
    parties: int
    patience: float
    arrivals: list[float] = field(default_factory=list)
    broken: bool = False

    async def hold(self, reply: Reply) -> Reply:
        self.arrivals.append(time.monotonic())
        while len(self.arrivals) < self.parties and not self.broken:
            self.broken = time.monotonic() - self.arrivals[-1] > self.patience
            await asyncio.sleep(0.005)
        return reply


class ScriptedModel:
    """Answers with a call while tools are offered and calls are due, otherwise with text.

    It reads only an agent's first prompt in a burst, since reading them all would make it late
    under load (benchmarks/speed/streaming.py). The proof reads the others afterwards.
    """

    def __init__(self, lines: ScriptLines) -> None:
        self._lines = lines
        self._made: Counter[str] = Counter()
        self._calls: dict[str, Reply] = {}
        self._barrier: _Barrier | None = None
        self._pace: ReplyPace | None = None
        self._closing = Reply(lines.closing_text)

    def begin_burst(self, parties: int, patience: float, pace: ReplyPace | None = None) -> None:
        self._pace = pace
        self._made.clear()
        self._calls.clear()
        self._barrier = _Barrier(parties, patience) if patience else None

    @property
    def overlapped(self) -> bool:
        return not (self._barrier and self._barrier.broken)

    def __call__(self, request: ModelRequest) -> Reply | Awaitable[Reply]:
        agent = agent_name_of(request)
        if self._is_aside(request):
            return self._closing
        if self._made[agent] >= _calls_due(request.key):
            del self._made[agent]
            closing = self._say(self._lines.closing_text, request)
            return _paced(closing, self._pace, agent) if self._pace else closing
        if not (request.has_tools or self._lines.call_text):
            return self._closing
        self._made[agent] += 1
        # In a text protocol, the reply's form depends on whether this request forces a tool.
        if agent not in self._calls or self._lines.call_text:
            self._calls[agent] = self._call(request)
        reply = self._calls[agent]
        if self._pace:
            return replace(reply, pacing=Pacing((), self._pace.first_seconds))
        return self._barrier.hold(reply) if self._barrier else reply

    def _is_aside(self, request: ModelRequest) -> bool:
        """A request outside the conversation, such as one for a title."""
        if request.has_tools or self._lines.call_text:
            return False
        return not request.prompt.turn

    def _say(self, text: str, request: ModelRequest) -> Reply:
        forced = request.prompt.forced_tool if self._lines.call_text else None
        return Reply(calls=(Call(forced, json.loads(text)),)) if forced else Reply(text)

    def _call(self, request: ModelRequest) -> Reply:
        if self._lines.call_text:
            return self._say(self._lines.call_text, request)
        # A framework may put a prefix on a tool's name, and a model calls the name that it sees.
        names = (name for name in request.prompt.tools if name.endswith(TOOL))
        return Reply(calls=(Call(next(names, TOOL), {"input": INPUT}),))

    def was_call(self, exchange: Exchange) -> bool:
        return exchange.reply == self._call(exchange.request)

    def runs(self, exchanges: Sequence[Exchange]) -> list[list[Exchange]]:
        """A burst's exchanges, split into conversations, in the order in which they ended."""
        ended: list[list[Exchange]] = []
        under_way: dict[str, list[Exchange]] = defaultdict(list)
        made: Counter[str] = Counter()
        for exchange in exchanges:
            key, agent = exchange.request.key, agent_name_of(exchange.request)
            if not key.startswith(_KEY) or not _calls_due(key):
                raise Disproved("a request did not carry the endpoint's api_key")
            under_way[agent].append(exchange)
            if self.was_call(exchange):
                made[agent] += 1
            elif made[agent] >= _calls_due(key) and not self._is_aside(exchange.request):
                ended.append(under_way.pop(agent))
                del made[agent]
        for rest in under_way.values():
            if ended and all(self._is_aside(exchange.request) for exchange in rest):
                ended[-1] += rest
            else:
                ended.append(rest)
        return ended


def _paced(closing: Reply, pace: ReplyPace, agent_name: str) -> Reply:
    if closing.calls:  # structured output, which has no room for more words
        return replace(closing, pacing=Pacing((), pace.seconds(0)))
    texts = [f" {word}" for word in pace.words(agent_name)]
    texts[0] = closing.text + texts[0]
    return Reply("".join(texts), pacing=Pacing(tuple(texts), *pace[1:]))


def agent_name_of(request: ModelRequest) -> str:
    """The agent that sent it, by its key or, on a shared client, by the mark on its last tool."""
    named = request.key.removeprefix(f"{_KEY}-").rpartition("-")[0]
    mark = _AGENT_MARK.search(request.body) if named == "shared" else None
    return mark[1].decode() if mark else named


def _calls_due(key: str) -> int:
    calls = key.rpartition("-")[2]
    return int(calls) if calls.isdecimal() else 0


class Wire(NamedTuple):
    """A gateway of its own for one adapter."""

    model: ScriptedModel
    gateway: Gateway
    endpoint: Endpoint
    other_paths: Counter[str]
    """What the gateway was asked for beside the model, whether it serves that path or not."""


@contextmanager
def open_wire(lines: ScriptLines) -> Iterator[Wire]:
    model = ScriptedModel(lines)
    other_paths: Counter[str] = Counter()
    with serve(model, others=lambda _method, path, _body: other_paths.update([path])) as gateway:
        yield Wire(model, gateway, Endpoint(gateway.url, _KEY), other_paths)


def prompt_tokens(prompts: Sequence[Prompt]) -> int:
    counter = tokenizer()
    groups = ("tool",), ("system", "user", "assistant"), ("call",), ("result",)
    texts = ([_spelt(x) for kinds in groups for x in prompt.of(*kinds)] for prompt in prompts)
    return sum(counter.count("\n".join(pieces)) for pieces in texts)


def _spelt(piece: Piece) -> str:
    """So that a client's order of keys costs nothing."""
    if piece.kind not in ("tool", "call"):
        return piece.text
    fields = json.loads(piece.text)
    if piece.kind == "tool":
        fields["parameters"] = fields.pop("input_schema", None)
    text = msgspec.json.encode(fields, order="sorted").decode()
    return piece.name + text if piece.kind == "call" else text


def floor_requests(workload: Workload) -> list[Prompt]:
    """The least that the conversation can send, which is what the floors do send."""
    opening = *map(tool, fixture(workload.K)), Piece("system", SYSTEM), Piece("user", TASK)
    turn = call(TOOL, {"input": INPUT}, ""), Piece("result", INPUT)
    return [Prompt(opening + turn * n) for n in range(workload.T + 1)]
