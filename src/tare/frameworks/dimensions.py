"""The dimensions. Each is one entry here, read from a timed body that both workers have."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class Drill(NamedTuple):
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


# A fresh agent is built and then run, which both proves the build and times the two together.
NEW_AGENT = Drill("fresh", "time_fresh")
ONE_TURN = Drill("turn")
AT_ONCE = Drill("parallel", "time_together", at_once=True)
T_TURNS = Drill("conversation", long=True)
STREAM = Drill("stream", "time_stream", streams=True)
LOAD = Drill("load", "time_load", at_once=True, long=True, streams=True)


class Legend(Struct, frozen=True):
    """What a result keeps of a dimension."""

    name: str
    unit: str
    title: str
    """A column's heading, in plain words."""
    meaning: str


class Gauge(NamedTuple):
    name: str
    title: str
    drill: Drill | None
    """None if the parent reads it at the launch."""
    readings: tuple[str, ...]
    """Those that add up to it."""
    meaning: str
    unit: str = "ms"
    grows_with: str = ""


STANDARD = (
    Gauge(COLD_START := "cold-start", "start-up", None, ("launch",),
          "From spawning the process until its first agent, with K tools, is ready."),
    Gauge("compose-K-tools", "build", NEW_AGENT, ("build",),
          "Building one agent from K new tools.", grows_with="K"),
    Gauge(TURN := "single-turn-dispatch", "one turn", ONE_TURN, ("run",),
          "One run on a built agent: the model, the tool, and the closing reply.", grows_with="K"),
    Gauge("N-agent-parallel-dispatch", "many at once", AT_ONCE, ("run",),
          "N built agents doing one run each, at once.", grows_with="N"),
    Gauge(RSS := "RSS-peak", "memory", None, ("peak",),
          "The process tree's peak, through the start and the first N-agent run.", "MiB", "N"),
    Gauge("compose-and-first-turn", "first turn", NEW_AGENT, ("model", "build", "run"),
          "A new agent's model, build and first run, so deferred work gains nothing."),
    Gauge(CONVERSATION := "conversation", "conversation", T_TURNS, ("run",),
          "One run of T tool calls.", grows_with="T"),
)  # fmt: skip
STREAMING = (
    Gauge(CHUNK := "stream-chunk", "CPU a chunk", STREAM, ("chunk",),
          "CPU time for each chunk: a reply of 500 chunks, less a reply of one."),
    Gauge("first-chunk", "first chunk", STREAM, ("first",),
          "From the gateway's first chunk to the caller's."),
)  # fmt: skip
UNDER_LOAD = (
    Gauge(DELAY := "load-delay", "delay under load", LOAD, ("delay",),
          "The 99th percentile of the time added to a conversation with a paced model."),
    Gauge("load-memory", "memory an agent", LOAD, ("each",),
          "The growth of the process tree's peak under load, for each agent.", "MiB"),
)  # fmt: skip


def legends(gauges: Iterable[Gauge]) -> tuple[Legend, ...]:
    return tuple(Legend(x.name, x.unit, x.title, x.meaning) for x in gauges)
