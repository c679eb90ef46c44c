"""What a saver is to the scripted agent. It says what to install and to call; the host acts."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from tare.errors import SetupError
from tare.hosts import Hook, Plugin, Server, ToolCall

Role = Literal["router", "graph", "sandbox", "rewriter", "proxy", "instructions"]
ROLES: tuple[Role, ...] = get_args(Role)
"""The roles, in the order in which they are offered a task. The last two take no task."""
FaultKind = Literal["crashed", "timed out", "flooded"]


class SaverFault(SetupError):
    """A saver broke, which costs only its own row. The message may quote what it was given."""

    def __init__(self, message: str, kind: FaultKind = "crashed") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class McpCall:
    server: str
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    """All that a saver may know of a scenario. It never sees the facts that are checked."""

    keywords: str
    """The scenario's keywords, else its ask."""
    run: str | None = None
    call: McpCall | None = None
    symbol: str | None = None
    noise: str = "low"
    timeout: float = 60
    strategy: str = ""
    """One of the saver's `strategies`; empty for the first."""


@dataclass(frozen=True, kw_only=True)
class RecordedResult:
    """A tool's result from a transcript."""

    text: str
    command: str = ""
    """The shell command that printed it, if any. It must never be run."""
    query: str = ""
    strategy: str = ""
    exit_code: int | None = 0
    """The command's status, or None if the transcript does not say."""
    is_whole: bool = True
    """False if the host cut the output, or the agent read it in several polls."""


@dataclass(frozen=True)
class Replayed:
    """What a saver would have made of a recorded result."""

    shown: str
    """What the model would have read in place of the result."""
    answer: str
    """`shown`, without echoes of the call and lists of keywords."""
    added_call: str = ""
    """What the model would have had to write besides."""
    uncertain: bool = False
    """The saver would really have read other text, so this earns nothing at the low end."""
    unreplayed: str = ""
    """A part of `shown` that could not be replayed, and that the saver might shorten too."""


@dataclass(frozen=True)
class Workplace:
    """The repository and the coding agent for which a saver is set up."""

    repository: Path
    env: Mapping[str, str]
    """The whole environment of a scenario's command."""
    servers: tuple[Server, ...] = ()
    """The user's MCP catalogue."""
    fingerprint: str = ""
    """Set only for the sample, which nothing changes, so that what is built from it may be kept."""
    host: str = "claude-code"
    """The coding agent to set the saver up for. Only `codex` has set-ups of its own."""


@dataclass(frozen=True, kw_only=True)
class Installation:
    """What a user would add to their coding agent."""

    instructions: str = ""
    servers: tuple[Server, ...] = ()
    replaces: frozenset[str] = frozenset()
    """The names of the user's MCP servers that now stand behind the saver's servers."""
    hook: Hook | None = None
    programs: Mapping[str, Path] = field(default_factory=dict)
    """The commands that it adds, by name. Each brings its own settings."""
    plugin: Plugin | None = None
    setup: str = ""
    """A shell command that a user runs once in a repository, such as one that indexes it."""

    @property
    def prelude(self) -> str:
        """Shell lines that add the programs, and leave PATH as the baseline has it."""
        return "".join(
            f'{name}() {{ {shlex.quote(str(path))} "$@"; }}; '
            for name, path in self.programs.items()
        )


@dataclass(frozen=True)
class Claim:
    """A saver's own count of what it saved. It is shown, and never used."""

    before_tokens: int
    after_tokens: int


class Driver:
    """A started saver, ready for one repository. A `saver.py` overrides what it needs."""

    installation = Installation()
    version = ""
    # `Saver.start` fills in the rest.
    name: str
    role: Role
    origin: str
    call_outs: Mapping[str, int]

    def first(self, task: Task) -> list[ToolCall]:
        """The calls that do the task with this saver, or none if it cannot help.

        The reply to the last of them is its answer.
        """
        raise NotImplementedError

    def found(self, task: Task, reply: str) -> bool:
        """Whether a look-up's reply shows the tool. If not, the agent cannot go on: a miss."""
        return True

    def follow_up(self, task: Task, reply: str) -> ToolCall | None:
        """The call that it recommends when that reply was not enough."""
        return None

    def answer(self, call: ToolCall, reply: str) -> str:
        """The reply without the part that merely echoes the call."""
        return reply

    def crashed(self, reply: str) -> bool:
        """Whether the reply tells of a crash of the saver, which the host could not see."""
        return False

    def offers_more(self, reply: str) -> bool:
        """Whether the reply says how to get what it left out, and so does not mislead."""
        return False

    def replay(self, result: RecordedResult) -> Replayed | None:
        """What the saver would have made of a recorded result, or None if the text cannot show
        that.

        It may raise `SaverFault`.

        Several threads may call it at once.
        """
        return None

    def enforces(self, call: ToolCall, *, in_subagent: bool) -> bool:
        """Whether a sandbox's hook refuses this recorded call, so that the agent must use its tool.

        The call must never be run.
        """
        return False

    def exit_code(self, reply: str) -> int | None:
        """The command's status as a sandbox's reply states it, or None if it does not."""
        return None

    def counter(self) -> Claim | None:
        """The saver's own count of what it has saved since it was started, if it keeps one."""
        return None

    def prepare(self, tasks: Sequence[Task]) -> None:
        """Do ahead of time the slow work of `first`. tare may call it in another
        thread, or never.
        """

    def twin(self) -> "Driver | None":
        """A second driver with no shared state, so that other strategies can be tried
        in parallel.
        """
        return None


def route(drivers: Iterable[Driver], task: Task) -> Driver | None:
    """Choose the saver that takes a task: by role and then by order, and never by outcome."""
    applies = {
        "router": task.call is not None,
        "graph": task.symbol is not None,
        "sandbox": task.run is not None and task.noise == "high",
        "rewriter": task.run is not None,
    }
    offered = sorted(drivers, key=lambda driver: ROLES.index(driver.role))
    return next((x for x in offered if applies.get(x.role) and x.first(task)), None)
