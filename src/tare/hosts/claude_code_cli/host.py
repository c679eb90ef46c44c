"""Each call made through the CLI, and counted from its requests."""

import re
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tare import processes
from tare.hosts.capture import Capture
from tare.hosts.claude_code_cli import rewriter_hook, wire
from tare.hosts.claude_code_cli.home import CliHome, wire_name
from tare.hosts.claude_code_cli.session import CliInterrupted, Session
from tare.hosts.claude_code_cli.standing import standing_costs
from tare.hosts.interface import (
    DEFAULT_TIMEOUT,
    HookError,
    HostSetup,
    Observation,
    StandingCost,
    ToolCall,
)
from tare.hosts.plugins import HookWordCosts, without_words
from tare.hosts.shell import read_lines
from tare.inputs import MIB

_GRACE_SECONDS = 3
"""Added to a call's time limit, for the CLI's own work."""
_NOTHING = re.compile(
    r"(?:Exit code \d+|\(\S+ completed with no output\)|<system-reminder>[^<]*are empty.*)?"
)
_SAVED = re.compile(r"[Oo]utput (?:has been )?saved to:? (/.*?/tool-results/\S+\.\w+)")
_CUT = re.compile(r"\.\.\. \[\d+ (?:characters|lines) truncated\] \.\.\.")


class RealHost:
    """A `Host` that has the real CLI make each call."""

    version = ""
    prompt_tokens = 0

    def __init__(self, home: CliHome, setup: HostSetup) -> None:
        self._home, self._setup = home, setup
        self._count = setup.tokenizer.count
        self._session: Session | None = None
        self._standing: tuple[StandingCost, ...] = ()
        self._paid_lookups: set[str] = set()
        self._hook_words = HookWordCosts(setup.tokenizer)

    def start(self) -> None:
        """Measure the CLI's first request with nothing installed, and then with the
        arm's savers.
        """
        home, setup = self._home, self._setup
        said = processes.run([home.program, "--version"], env=home.env, timeout=60).stdout
        self.version = said.partition(" ")[0]
        with closing(Session(home, setup.cwd)) as session:
            bare = wire.opening(session.request)
        self.prompt_tokens = self._count("\n".join(bare))
        home.install()
        self._standing = standing_costs(home, setup, bare, wire.opening(self._running().request))

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def standing(self) -> tuple[StandingCost, ...]:
        return (*self._standing, *self._hook_words.costs())

    def call(
        self, call: ToolCall, *, timeout: float = DEFAULT_TIMEOUT, bypass: bool = False
    ) -> Observation:
        if call.tool == "Bash":
            return self._bash(call, timeout, bypass)
        if call.tool == "Read":
            return self._read(call, timeout)
        return self._mcp(call, timeout)

    def _bash(self, call: ToolCall, timeout: float, bypass: bool) -> Observation:
        home, hook, command = self._home, self._setup.hook, call.arguments["command"]
        for path in (home.output, home.status):
            path.unlink(missing_ok=True)
        try:
            if hook:
                call = ToolCall.bash(rewriter_hook.prepare(home, hook, command, bypass))
            seen = self._send(call, timeout)
            seen = replace(seen, rewritten=rewriter_hook.rewritten(home) if hook else None)
        except HookError as error:
            return replace(self._fault(call, error), rewritten=command)
        if seen.fault or not home.status.exists():  # the CLI may refuse a command
            return seen
        return replace(self._with_raw(seen, home.output), exit_code=int(home.status.read_text()))

    def _read(self, call: ToolCall, timeout: float) -> Observation:
        seen = self._send(call, timeout)
        span = {key: call.arguments[key] for key in ("offset", "limit") if key in call.arguments}
        with Capture() as output:
            path = self._setup.cwd / call.arguments["file_path"]
            if read_lines(path, output, timeout=timeout, **span) != 0:
                return seen
            tokens, extrapolated = output.count(self._setup.tokenizer)
            cut = _last_line(seen.text) < _last_line(output.tail())
        if seen.exit_code and "exceeds maximum" in seen.text:  # a cut, which `narrow` may mend
            seen = replace(seen, exit_code=0)
        return replace(seen, raw_tokens=tokens, raw_extrapolated=extrapolated, cut=cut)

    def _mcp(self, call: ToolCall, timeout: float) -> Observation:
        try:
            lookup = self._load(call.tool)
        except CliInterrupted as error:
            return self._fault(call, error)
        seen = replace(self._send(call, timeout), lookup=lookup)
        if seen.exit_code and "Connection closed" in seen.text:
            self.close()  # so that the next call finds the server running
            return replace(seen, exit_code=None, fault="crash")
        saved = _SAVED.search(seen.text)
        if saved and self._home.holds(Path(saved[1])):
            return self._with_raw(seen, Path(saved[1]))
        return seen

    def _load(self, tool: str) -> StandingCost | None:
        """Look a deferred tool up before its first use, and return the cost the first time."""
        session, name = self._running(), wire_name(tool)
        before = wire.schemas(session.request)
        if name in before:
            return None
        search = ToolCall("ToolSearch", {"query": f"select:{name}"})
        request = session.call(search.tool, search.arguments, DEFAULT_TIMEOUT)
        if tool in self._paid_lookups:
            return None
        self._paid_lookups.add(tool)
        loaded = [schema for key, schema in wire.schemas(request).items() if key not in before]
        read = self._count("\n".join([wire.result(request).everything, *loaded]))
        saver = server.saver if (server := self._setup.server_of(tool)) else None
        return StandingCost("look-up", tool, saver, read, self._count(search.written()), turns=1)

    def _send(self, call: ToolCall, timeout: float) -> Observation:
        session = self._running()
        self._home.take_words()  # those of a restart are paid for already
        try:
            request = session.call(wire_name(call.tool), call.arguments, timeout + _GRACE_SECONDS)
        except CliInterrupted as error:
            return self._fault(call, error)
        result = wire.result(request)
        said = [(saver, x) for saver, x in self._home.take_words() if x in result.everything]
        self._hook_words.add(call, said)
        return Observation(
            call=call,
            text=result.text,
            call_tokens=self._count(call.written()),
            seen_tokens=self._count(without_words(result.everything, said)),
            raw_tokens=self._count(result.text),
            cut=bool(_SAVED.search(result.text) or _CUT.search(result.text)),
            empty=bool(_NOTHING.fullmatch(result.text.strip())),
            exit_code=int(result.is_error),
        )

    def _fault(self, call: ToolCall, error: CliInterrupted | HookError) -> Observation:
        if isinstance(error, CliInterrupted):
            self.close()  # with whatever it was running; the next call starts it again
        tokens = self._count(str(error))
        return Observation(
            call=call,
            text=str(error),
            call_tokens=self._count(call.written()),
            seen_tokens=tokens,
            raw_tokens=tokens,
            exit_code=None,
            fault=error.fault,
        )

    def _with_raw(self, seen: Observation, whole: Path) -> Observation:
        with Capture() as output, whole.open("rb") as file:
            for chunk in iter(partial(file.read, MIB), b""):
                output.write(chunk)
            tokens, extrapolated = output.count(self._setup.tokenizer)
        return replace(seen, raw_tokens=tokens, raw_extrapolated=extrapolated)

    def _running(self) -> Session:
        self._session = self._session or Session(self._home, self._setup.cwd)
        return self._session


def _last_line(numbered: str) -> int:
    return max(map(int, re.findall(r"^(\d+)\t", numbered, re.MULTILINE)), default=0)
