"""A synchronous client of one stdio MCP server, with time limits."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Coroutine, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import msgspec

from tare import processes
from tare.errors import TareError
from tare.hosts.interface import Server
from tare.processes.guardian import kill_tree

if TYPE_CHECKING:
    from mcp import ClientSession

T = TypeVar("T")

START_SECONDS = 60.0
"""A server that `npx` or `uvx` starts may first have to unpack itself."""
MAX_TOOLS = 10_000
"""This ends the listing of a server whose pages never end."""
_STDERR_TAIL_BYTES = 4096


class McpError(TareError):
    """A server could not be started, ended, or did not answer in time."""


class McpTimeout(McpError):
    pass


class McpServer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to start a server, in the keys of `.mcp.json`."""

    command: str
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}


class McpTool(msgspec.Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any]


class McpReply(msgspec.Struct, frozen=True):
    text: str
    is_error: bool = False
    fault: Literal["timeout", "crash"] | None = None
    """Why the server gave no reply; `text` then says more."""
    structured: str | None = None
    """Its structured content as compact JSON, which some hosts show in place of the text."""


class McpClient:
    """Entering starts the server and lists its tools; leaving ends its whole process tree.

    The server gets `env` and its own variables, and none of the user's.
    """

    tools: tuple[McpTool, ...] = ()
    instructions = ""
    version = ""

    def __init__(
        self,
        server: McpServer,
        *,
        env: Mapping[str, str],
        cwd: Path | None = None,
        start_timeout: float = START_SECONDS,
    ) -> None:
        self._server, self._env, self._cwd = server, {**env, **server.env}, cwd
        self._start_timeout = start_timeout
        self._open = ExitStack()
        self._session: ClientSession | None = None

    @classmethod
    def of(cls, server: Server, cwd: Path) -> Self:
        return cls(McpServer(server.argv[0], server.argv[1:]), env=server.env, cwd=cwd)

    def __enter__(self) -> Self:
        self._connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session = None
        self._open.close()

    def call(self, tool: str, arguments: Mapping[str, Any], timeout: float = 60) -> McpReply:
        """Call a tool. Any fault is an error reply, and a dead server is restarted on the next
        call.
        """
        try:
            if self._session is None:
                self._connect()
            return self._ask(lambda session: _call(session, tool, arguments), timeout)
        except McpError as error:
            self.close()
            hung = isinstance(error, McpTimeout)
            return McpReply(str(error), is_error=True, fault="timeout" if hung else "crash")

    def _connect(self) -> None:
        # The SDK takes a second to import, and most commands need no server.
        from anyio.from_thread import start_blocking_portal

        from tare.hosts.mcp_transport import session_over

        try:
            self._stderr = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            process = self._spawn()
            self._open.callback(processes.end_tree, process)
            self._portal = self._open.enter_context(start_blocking_portal())
            session = self._portal.wrap_async_context_manager(session_over(process))
            self._session = session.__enter__()
            self._open.callback(session.__exit__, None, None, None)
            # First of all: a server ends when its pipe closes, and would orphan its children.
            self._open.callback(kill_tree, process.pid)
            self._ask(self._greet, self._start_timeout)
        except BaseException:
            self.close()
            raise

    def _spawn(self) -> processes.Child:
        argv, pipe = [self._server.command, *self._server.args], subprocess.PIPE
        try:
            return processes.spawn(
                argv, env=self._env, cwd=self._cwd, stdin=pipe, stdout=pipe, stderr=self._stderr
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise McpError(f"cannot start {self._server.command}: {cause}") from error

    def _ask(self, work: "Callable[[ClientSession], Coroutine[Any, Any, T]]", timeout: float) -> T:
        assert self._session is not None
        pending = self._portal.start_task_soon(work, self._session)
        try:
            answer: T = pending.result(timeout)
            return answer
        except TimeoutError as error:
            raise McpTimeout(f"the server did not answer within {timeout:g} s") from error
        except Exception as error:  # a server can make the SDK raise nearly anything
            raise McpError(self._explain(error)) from error
        finally:
            pending.cancel()

    def _explain(self, error: Exception) -> str:
        descriptor = self._stderr.fileno()
        start = max(0, os.fstat(descriptor).st_size - _STDERR_TAIL_BYTES)
        said = os.pread(descriptor, _STDERR_TAIL_BYTES, start).decode(errors="replace")
        last_words = processes.last_lines(said, 3)
        return "; ".join(filter(None, [" ".join(str(error).split())[:300], last_words]))

    async def _greet(self, session: "ClientSession") -> None:
        from mcp.types import PaginatedRequestParams

        greeting = await session.initialize()
        self.instructions, self.version = greeting.instructions or "", greeting.server_info.version
        tools: list[McpTool] = []
        params, more = None, greeting.capabilities.tools is not None
        while more:
            page = await session.list_tools(params=params)
            tools += [McpTool(x.name, x.description or "", x.input_schema) for x in page.tools]
            if len(tools) > MAX_TOOLS:
                raise McpError(f"the server lists more than the limit of {MAX_TOOLS:,} tools")
            params, more = PaginatedRequestParams(cursor=page.next_cursor), bool(page.next_cursor)
        self.tools = tuple(tools)


async def _call(session: "ClientSession", tool: str, arguments: Mapping[str, Any]) -> McpReply:
    from mcp import MCPError, types

    try:
        result = await session.call_tool(tool, dict(arguments))
    except MCPError as error:
        if error.code == types.CONNECTION_CLOSED:
            raise
        return McpReply(f"MCP error {error.code}: {error.message}", is_error=True)
    blocks = [x.resource if isinstance(x, types.EmbeddedResource) else x for x in result.content]
    text = "\n".join(block.text for block in blocks if hasattr(block, "text"))
    content = result.structured_content
    structured = None if content is None else msgspec.json.encode(content).decode()
    return McpReply(text or structured or "", is_error=result.is_error, structured=structured)
