"""A user's `saver.py` may hang, raise or return anything. That is a fault, and the run goes on."""

import shlex
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import NoneType
from typing import Any

from tare.errors import TareError
from tare.hosts import HookError, ToolCall
from tare.processes import DeadlineExceeded, deadline
from tare.savers import Claim, Driver, SaverFault, Task

CODE_SECONDS = 30.0
"""A saver's method that takes longer than this is taken to hang."""


class GuardedDriver(Driver):
    """Wraps a saver's code, so that whatever goes wrong in it is reported as its fault.

    Its methods raise only `SaverFault`, its hook only `HookError`, and `first` nothing.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.name, self.role, self.call_outs = driver.name, driver.role, driver.call_outs
        self.installation = driver.installation
        if hook := driver.installation.hook:
            self.installation = replace(
                self.installation, hook=replace(hook, rewrite=self._rewrite)
            )
        self._broken: SaverFault | None = None
        self._hung: dict[str, str] = {}

    def first(self, task: Task) -> list[ToolCall]:
        self._broken = None
        try:
            calls = self._ask("first", (list, tuple), task)
            return [self._checked_call("first", call) for call in calls]
        except SaverFault as fault:
            self._broken = fault
            # The agent pays for a call that fails, as it would if the saver's program had crashed.
            complaint = shlex.quote(str(fault).replace("\0", ""))
            return [ToolCall.bash(f"echo {complaint} >&2; exit 70")]

    def found(self, task: Task, reply: str) -> bool:
        return bool(self._ask("found", (object,), task, reply))

    def crashed(self, reply: str) -> bool:
        if self._broken:
            raise self._broken
        return bool(self._ask("crashed", (object,), reply))

    def offers_more(self, reply: str) -> bool:
        return bool(self._ask("offers_more", (object,), reply))

    def follow_up(self, task: Task, reply: str) -> ToolCall | None:
        call = self._ask("follow_up", (ToolCall, NoneType), task, reply)
        return self._checked_call("follow_up", call) if call else None

    def answer(self, call: ToolCall, reply: str) -> str:
        return str(self._ask("answer", (str,), call, reply))

    def exit_code(self, reply: str) -> int | None:
        status: int | None = self._ask("exit_code", (int, NoneType), reply)
        return status

    def counter(self) -> Claim | None:
        claim: Claim | None = self._ask("counter", (Claim, NoneType))
        return claim

    def prepare(self, tasks: Sequence[Task]) -> None:
        with suppress(SaverFault):  # `first` meets the fault again, and is charged for it
            self._ask("prepare", (object,), tasks)

    def twin(self) -> "GuardedDriver | None":
        with suppress(SaverFault):
            if twin := self._ask("twin", (Driver, NoneType)):
                twin.name, twin.role, twin.call_outs = self.name, self.role, self.call_outs
                return GuardedDriver(twin)
        return None

    def _ask(self, method: str, types: tuple[type, ...], *arguments: object) -> Any:
        value = self._run(method, lambda: getattr(self.driver, method)(*arguments))
        if not isinstance(value, types):
            raise self._misuse(method, f"{type(value).__name__}, not {types[0].__name__}")
        return value

    def _rewrite(self, command: str) -> str | None:
        hook = self.driver.installation.hook
        assert hook
        try:
            rewritten = self._run("rewrite", lambda: hook.rewrite(command))
        except SaverFault as fault:
            raise HookError(str(fault), timed_out=fault.kind == "timed out") from fault
        if rewritten and (not isinstance(rewritten, str) or "\0" in rewritten):
            raise HookError("`rewrite` returned something that is no command")
        return rewritten or None

    def _run(self, method: str, work: Callable[[], Any]) -> Any:
        """Runs the saver's code under a time limit. A method that hung once is not run again."""
        try:
            if method not in self._hung:
                with deadline(CODE_SECONDS):
                    return work()
        except DeadlineExceeded as error:
            self._hung[method] = f"`{method}` was {error} ({_place(error)})"
        except HookError as error:
            raise SaverFault(str(error), "timed out" if error.timed_out else "crashed") from error
        except TareError as error:
            raise SaverFault(str(error)) from error
        except (Exception, SystemExit) as error:
            what = f"{type(error).__name__}: {error}"
            raise SaverFault(f"`{method}` raised {what} ({_place(error)})") from error
        raise SaverFault(self._hung[method], "timed out")

    def _checked_call(self, method: str, call: object) -> ToolCall:
        if not isinstance(call, ToolCall):
            raise self._misuse(method, f"a {type(call).__name__} in place of a ToolCall")
        try:
            call.written()
            key = {"Bash": "command", "Read": "file_path"}.get(call.tool)
            if not key or "\0" not in call.arguments[key]:
                return call
        except (TypeError, ValueError, KeyError):
            pass
        raise self._misuse(method, f"a call of {call.tool} that no host could make")

    def _misuse(self, method: str, what: str) -> SaverFault:
        code = getattr(getattr(self.driver, method), "__code__", None)
        place = f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""
        return SaverFault(f"`{method}` returned {what}{place}")


def _place(error: BaseException) -> str:
    """The last line that ran of the saver's own."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [x for x in frames if Path(x.filename).name == "saver.py"]
    frame = own[-1] if own else frames[-1]
    return f"{Path(frame.filename).name}, line {frame.lineno}"
