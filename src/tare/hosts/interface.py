"""What the scripted agent may ask of a host. A profile and the real program both provide it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec

from tare.counting import Tokenizer

DEFAULT_TIMEOUT = 60.0


class ToolCall(msgspec.Struct, frozen=True):
    """A call that the model writes. Claude Code's tool names are used on every host."""

    tool: str
    """`Bash`, `Read` or `mcp__<server>__<tool>`."""
    arguments: dict[str, Any]

    @classmethod
    def bash(cls, command: str) -> "ToolCall":
        return cls("Bash", {"command": command})

    @classmethod
    def read(cls, path: str, lines: tuple[int, int] | None = None) -> "ToolCall":
        """A call that reads a file, or its `lines`: the first and the last, counted from 1."""
        span = {"offset": lines[0], "limit": lines[1] - lines[0] + 1} if lines else {}
        return cls("Read", {"file_path": path, **span})

    @classmethod
    def mcp(cls, server: str, tool: str, arguments: Mapping[str, Any]) -> "ToolCall":
        return cls(f"mcp__{server}__{tool}", dict(arguments))

    def written(self) -> str:
        """The text that is counted as the model's output."""
        return f"{self.tool} {msgspec.json.encode(self.arguments).decode()}"


class StandingCost(msgspec.Struct, frozen=True):
    """Tokens that a saver or a server keeps in the context, whichever scenario runs."""

    kind: Literal["instructions", "tools", "look-up", "hook"]
    name: str
    """The server for tools, the full tool name for a look-up, and else the saver."""
    saver: str | None
    """The saver that causes it, or None for the user's own MCP servers."""
    input_tokens: int
    output_tokens: int = 0
    turns: int = 0
    """The model turns that it took: 1 for a `ToolSearch`."""
    scenario: str | None = None
    """Where a look-up was first needed. The ledger fills this in."""


class Observation(msgspec.Struct, frozen=True, kw_only=True):
    """One call and its result, as the model sees them."""

    call: ToolCall
    """The call as it was really written. Bypassing a real host's hook changes it."""
    text: str
    overflow: Callable[[], Iterator[str]] | None = None
    """Yields the whole of a result that is too long for `text`. It works until the next call."""
    call_tokens: int
    seen_tokens: int
    raw_tokens: int
    """The result before the host's cuts, and after any saver."""
    raw_extrapolated: bool = False
    cut: bool = False
    empty: bool = False
    """The tool said nothing; `text` is then at most the host's notice."""
    exit_code: int | None = 0
    """A command's status; 0 or 1 for other tools. None if it never finished."""
    fault: Literal["timeout", "crash"] | None = None
    """Why it never finished: the time limit, or a hook or a server that broke."""
    rewritten: str | None = None
    """The command that the hook ran in place of the model's."""
    lookup: StandingCost | None = None
    """What loading the tool cost, at its first use only. It is in none of the counts above."""


@dataclass(frozen=True)
class Instructions:
    saver: str
    text: str


@dataclass(frozen=True)
class Server:
    """A stdio MCP server, which the host starts."""

    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str]
    """Its whole environment."""
    saver: str | None = None
    listed: bool = True
    """False behind a router. It then costs nothing until a retry calls it, which is a look-up."""


class CallFault(Exception):
    """What kept a call from finishing."""

    def __init__(self, message: str, *, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out
        self.fault: Literal["timeout", "crash"] = "timeout" if timed_out else "crash"


class HookError(CallFault):
    """A hook crashed or hung."""


@dataclass(frozen=True)
class Hook:
    """A saver's hook that may rewrite each `Bash` command, without the model's knowledge."""

    saver: str
    rewrite: Callable[[str], str | None]
    """The command to run instead, or None to leave it. It may raise `HookError`."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment of a rewritten command."""
    command: str | None = None
    """The saver's own PreToolUse hook, which a real host installs in place of `rewrite`."""
    bypass: Callable[[str], str] | None = None
    """How a model must write a command for that hook to leave it alone."""


@dataclass(frozen=True)
class Plugin:
    """Skills, and hooks that add words to the context, in the forms that Claude Code reads."""

    saver: str
    hooks: Mapping[str, Any]
    """The `hooks` table of a settings file."""
    env: Mapping[str, str]
    """The whole environment of those hooks."""
    skills: Path | None = None
    """A folder of skills' folders."""
    watches_calls: bool = True
    """False if no call changes what its hooks say, so that they may lag behind the calls."""

    def __post_init__(self) -> None:
        for group in (group for groups in self.hooks.values() for group in groups):
            re.compile(group.get("matcher", "").removeprefix("*"))
            if not all(isinstance(hook.get("command"), str) for hook in group["hooks"]):
                raise ValueError("each of a plugin's hooks needs a `command`")


@dataclass(frozen=True)
class HostSetup:
    """One arm: where its commands run, and what is installed."""

    cwd: Path
    env: Mapping[str, str]
    """The whole environment of `Bash` commands."""
    tokenizer: Tokenizer
    instructions: tuple[Instructions, ...] = ()
    servers: tuple[Server, ...] = ()
    hook: Hook | None = None
    prelude: str = ""
    """Shell commands, each with its `;`, that make the savers' programs callable."""
    plugins: tuple[Plugin, ...] = ()

    def server_of(self, tool: str) -> Server | None:
        owners = [x for x in self.servers if tool.startswith(f"mcp__{x.name}__")]
        return max(owners, key=lambda owner: len(owner.name), default=None)


class Host(Protocol):
    """A coding agent that makes the scripted agent's calls, and counts what the model sees."""

    @property
    def version(self) -> str:
        """The real program's version, or empty for a profile."""

    @property
    def prompt_tokens(self) -> int:
        """The host's own prompt and tools. They are in the bill, and in no arm's total."""

    def standing(self) -> tuple[StandingCost, ...]:
        """Each saver's instructions and each listed server, and what hooks have added so far."""

    def call(
        self, call: ToolCall, *, timeout: float = DEFAULT_TIMEOUT, bypass: bool = False
    ) -> Observation:
        """Really make the call. `bypass` skips the hook. A tool's failure is returned,
        not raised.
        """
