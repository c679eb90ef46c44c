"""What a scenario file holds."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tare.hosts.mcp_client import McpServer
from tare.tokens.facts import Fact

MAX_SCENARIOS = 1000
"""This limit and the next two lie far past real use, so that a mistake is refused at once."""
MAX_FACTS = 1000
MAX_TIMEOUT_SECONDS = 3600
ANY_EXIT = -1
"""The expected status of a command from `--run`: whichever the plain command gives."""

Text = Annotated[str, Meta(min_length=1)]
LineNumber = Annotated[int, Meta(ge=1)]
Atom = str | int


class ServerCall(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    server: Text
    tool: Text
    arguments: dict[str, Any] = {}


class Scenario(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One question of an agent, with exactly one of `run`, `read` and `call` to answer it."""

    id: Text
    ask: Text
    run: Text | None = None
    read: Text | None = None
    lines: tuple[LineNumber, LineNumber] | None = None
    """The first and the last line to read, counted from 1."""
    call: ServerCall | None = None
    exit: Annotated[int, Meta(ge=0, le=255)] = 0
    noise: Literal["low", "high"] = "low"
    keywords: Text | None = None
    narrow: Text | None = None
    expect: Annotated[tuple[Atom | tuple[Atom, ...], ...], Meta(max_length=MAX_FACTS)] = ()
    expect_from: Text | None = None
    symbol: Text | None = None
    timeout: Annotated[float, Meta(gt=0, le=MAX_TIMEOUT_SECONDS)] = 60

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(
            tuple(map(str, fact)) if isinstance(fact, tuple) else (str(fact),)
            for fact in self.expect
        )


class Suite(msgspec.Struct, frozen=True):
    """A set of scenarios, with the MCP servers that they call."""

    scenarios: tuple[Scenario, ...]
    servers: dict[str, McpServer] = {}
    places: dict[str, str] = {}
    """For messages: the file and name of each scenario that was read from a file, by id."""
