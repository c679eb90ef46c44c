"""A time limit for others' code that runs inside tare."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from tare.processes.children import run


class DeadlineExceeded(BaseException):
    """No `Exception`, so that a loop which retries on any error cannot swallow it."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Waiting for a program, which has its own limit, renews it. Only the main thread has one."""

    def ring(_: int, frame: FrameType | None) -> None:
        if not any(x.f_code is run.__code__ for x, _ in traceback.walk_stack(frame)):
            raise DeadlineExceeded(f"still running after {seconds:g} s")

    is_free = signal.getsignal(signal.SIGALRM) == signal.SIG_DFL
    if not is_free or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
