"""The dimensions. Each is one entry here, read from a timed body that both workers have."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class Operation(NamedTuple):
    """A kind of work that a worker repeats."""

    name: str
    body: str = "time_one"
    """The workers' method that does it once, and gives its readings in seconds."""
    at_once: bool = False
    """N agents, and not one."""
    long: bool = False
    """T tool calls, and not one."""
    streams: bool = False
    """Built by the adapter's `build_streaming`, if it has one."""
    may_share_client: bool = False
    """Its agents use one client between them, if the adapter allows that."""
    on_sdk: bool = False
    """Done by the floor for the vendor's SDK, in the framework's own process."""
    arguments: tuple[float, ...] = ()
    """What the body takes besides the agents."""
    agents: int | None = None
    """How many agents do it, where that is not the workload's N."""


# A fresh agent is built and then run, which both proves the build and times the two together.
NEW_AGENT = Operation("fresh", "time_fresh")
ONE_TURN = Operation("turn")
AT_ONCE = Operation("parallel", "time_together", at_once=True)
T_TURNS = Operation("conversation", long=True)
STREAM = Operation("stream", "time_stream", streams=True)
STREAMED_TURNS = Operation("chat", "time_stream", long=True, streams=True, may_share_client=True)
SDK_TURNS = Operation("sdk", long=True, on_sdk=True)


def load_of(agents: int | None, spread_seconds: float) -> Operation:
    """Agents that start evenly over that time, and each hold one streamed conversation."""
    return STREAMED_TURNS._replace(
        name="load", body="time_load", at_once=True, arguments=(spread_seconds,), agents=agents
    )


LOAD = load_of(None, 1.0)


class DimensionInfo(Struct, frozen=True):
    """A dimension's name, unit and meaning, which a result keeps so that any tare can report it."""

    name: str
    unit: str
    title: str
    """A column's heading, in plain words."""
    meaning: str


class DimensionSpec(NamedTuple):
    """How one dimension is measured: by which work, and from which of its readings."""

    name: str
    title: str
    operation: Operation | None
    """None if the parent reads it at the launch."""
    readings: tuple[str, ...]
    """Those that add up to it."""
    meaning: str
    unit: str = "ms"
    grows_with: str = ""


STANDARD = (
    DimensionSpec(COLD_START := "cold-start", "start-up", None, ("launch",),
          "From spawning the process until its first agent, with K tools, is ready."),
    DimensionSpec("compose-K-tools", "build", NEW_AGENT, ("build",),
          "Building one agent from K new tools.", grows_with="K"),
    DimensionSpec(TURN := "single-turn-dispatch", "one turn", ONE_TURN, ("run",),
          "One run on a built agent: the model, the tool, and the closing reply.", grows_with="K"),
    DimensionSpec("N-agent-parallel-dispatch", "many at once", AT_ONCE, ("run",),
          "N built agents doing one run each, at once.", grows_with="N"),
    DimensionSpec(RSS := "RSS-peak", "memory", None, ("peak",),
          "The process tree's peak, through the start and the first N-agent run.", "MiB", "N"),
    DimensionSpec("compose-and-first-turn", "first turn", NEW_AGENT, ("model", "build", "run"),
          "A new agent's model, build and first run, so deferred work gains nothing."),
    DimensionSpec(CONVERSATION := "conversation", "conversation", T_TURNS, ("run",),
          "One run of T tool calls.", grows_with="T"),
)  # fmt: skip
STREAMING = (
    DimensionSpec(CHUNK := "stream-chunk", "CPU a chunk", STREAM, ("chunk",),
          "CPU time for each chunk: a reply of 500 chunks, less a reply of one."),
    DimensionSpec("first-chunk", "first chunk", STREAM, ("first",),
          "From the gateway's first chunk to the caller's."),
)  # fmt: skip
STREAMED_CPU = DimensionSpec(
    "stream-conversation", "CPU a conversation", STREAMED_TURNS, ("cpu",),
    "CPU time for one streamed conversation of T calls, whose closing reply has 50 chunks.",
)  # fmt: skip
SDK_FLOOR = DimensionSpec(
    "sdk-conversation", "the SDK alone", SDK_TURNS, ("run",),
    "One run of T tool calls by a plain loop on the vendor's SDK. It is never ranked.",
)  # fmt: skip
UNDER_LOAD = (
    DimensionSpec(DELAY := "load-delay", "delay under load", LOAD, ("delay",),
          "The 99th percentile of the time added to a conversation with a paced model."),
    DimensionSpec("load-memory", "memory an agent", LOAD, ("each",),
          "The growth of the process tree's peak under load, for each agent.", "MiB"),
)  # fmt: skip


def dimension_infos(specs: Iterable[DimensionSpec]) -> tuple[DimensionInfo, ...]:
    return tuple(DimensionInfo(x.name, x.unit, x.title, x.meaning) for x in specs)
