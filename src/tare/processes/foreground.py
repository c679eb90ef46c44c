"""Running the user's own program, which keeps the terminal and gets tare's signals."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tare.processes.children import shell_status
from tare.processes.guardian import kill_marked
from tare.processes.guardian_client import watch

GRACE_SECONDS = 3
"""How long a program that was told to stop has to do so, before it is killed."""
STOPPED_STATUSES = 128 + signal.SIGINT, 128 + signal.SIGTERM
_FROM_THE_KEYBOARD = signal.SIGINT, signal.SIGQUIT
_STOPPING = *_FROM_THE_KEYBOARD, signal.SIGTERM, signal.SIGHUP
_PASSED_ON = *_STOPPING, signal.SIGUSR1, signal.SIGUSR2


class ForegroundExit(NamedTuple):
    """How the user's program ended."""

    status: int
    """Its exit status as a shell gives it: 128 plus the signal, if one ended the program."""
    stop_signal: int | None = None
    """The last signal that told tare to stop while the program ran."""

    @property
    def stopped(self) -> bool:
        return self.stop_signal is not None or self.status in STOPPED_STATUSES


def run_in_foreground(
    command: Sequence[str],
    env: Mapping[str, str],
    mark: str,
    stdout: int | None = None,
    *,
    interruptible: bool = False,
) -> ForegroundExit:
    """Run `command` to its end. If it is stopped, or tare is killed, none of its processes stays.

    They share tare's process group, so they are known by `mark`: an address with which one of the
    variables in `env` begins. If `interruptible`, Ctrl-C or SIGTERM raises `KeyboardInterrupt`,
    even if the program ignores it. Otherwise the program decides when it ends.
    """
    child: subprocess.Popen[bytes] | None = None
    stop_signal = None
    killer = threading.Timer(GRACE_SECONDS, lambda: child.kill() if child else None)

    def pass_on(number: int) -> None:
        nonlocal stop_signal
        if child is None:
            raise KeyboardInterrupt
        if not (number in _FROM_THE_KEYBOARD and _has_the_terminal()):  # else it got its own
            child.send_signal(number)
        if number in _STOPPING:
            is_first, stop_signal = stop_signal is None, number
            if interruptible and is_first:
                killer.start()

    watch(mark)
    ended = None
    try:
        with _signals_go_to(pass_on):
            child = subprocess.Popen(command, env=env, stdout=stdout, close_fds=False)
            status = shell_status(child.wait())
            ended = ForegroundExit(status, stop_signal)
    finally:
        killer.cancel()
        if ended is None or ended.stopped:
            kill_marked(mark, GRACE_SECONDS if ended and not interruptible else 0)
        watch(mark, on=False)
    if interruptible and stop_signal is not None:
        raise KeyboardInterrupt
    return ended


@contextmanager
def _signals_go_to(handler: Callable[[int], None]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in _PASSED_ON if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                earlier = signal.signal(number, lambda number, frame: handler(number))
                stack.callback(signal.signal, number, earlier)
        yield


def _has_the_terminal() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
