"""One run of the CLI, in which tare plays the model."""

import asyncio
import queue
import tempfile
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path

from tare import gateway, processes
from tare.errors import SetupError
from tare.gateway import Call, Json, ModelRequest, Prompt, Reply
from tare.hosts.claude_code_cli.home import CliHome
from tare.hosts.interface import CallFault

_START_SECONDS = 180
_POLL_SECONDS = 0.2


class CliInterrupted(CallFault):
    """The CLI sent no further request."""


class Session:
    """A running CLI, which waits for the reply to `request` until `call` gives it one."""

    def __init__(self, home: CliHome, cwd: Path) -> None:
        self._arrivals: queue.SimpleQueue[Prompt] = queue.SimpleQueue()
        self._replies: dict[int, Future[Reply]] = {}
        with ExitStack() as stack:
            self._gateway = stack.enter_context(gateway.serve(self._respond))
            stack.callback(self._release)
            self._said = stack.enter_context(tempfile.TemporaryFile())
            env = {**home.env, "ANTHROPIC_BASE_URL": self._gateway.url}
            try:
                self._process = processes.spawn(
                    home.argv(), env=env, cwd=cwd, stdout=self._said, stderr=self._said
                )
                stack.callback(processes.end_tree, self._process)
                self.request = self._next_request(_START_SECONDS)
            except (OSError, CliInterrupted) as error:
                raise SetupError(f"Claude Code did not start: {error}") from error
            self._running = stack.pop_all()

    def close(self) -> None:
        self._running.close()

    def call(self, name: str, arguments: Json, timeout: float) -> Prompt:
        """Write a tool call, and return the request that brings its result."""
        # A model that never speaks is reminded to, at a cost that would fall on arbitrary calls.
        reply = Reply("Next.", (Call(name, arguments),))
        self._replies[self.request.turn].set_result(reply)
        self.request = self._next_request(timeout)
        self._gateway.take()  # or it would keep every request
        return self.request

    async def _respond(self, request: ModelRequest) -> Reply:
        if "Bash" not in request.prompt.tools:
            return Reply("OK")  # an errand of the CLI's own, outside the conversation
        turn = request.prompt.turn
        if turn not in self._replies:  # a request that is sent again gets the same reply
            self._replies[turn] = Future()
            self._arrivals.put(request.prompt)
        return await asyncio.shield(asyncio.wrap_future(self._replies[turn]))

    def _release(self) -> None:
        """End the requests that still wait, so that the gateway can stop."""
        for reply in list(self._replies.values()):
            if not reply.done():
                reply.set_result(Reply())
        self._gateway.take()

    def _next_request(self, timeout: float) -> Prompt:
        deadline = time.monotonic() + timeout
        while self._process.poll() is None:
            with suppress(queue.Empty):
                return self._arrivals.get(timeout=_POLL_SECONDS)
            if time.monotonic() > deadline:
                raise CliInterrupted("timed out", timed_out=True)
        self._said.seek(0)
        said = self._said.read().decode(errors="replace")
        complaint = processes.Finished(self._process.returncode, "", said).complaint()
        raise CliInterrupted(f"Claude Code ended: {complaint}")
