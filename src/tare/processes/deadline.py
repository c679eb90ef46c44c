"""A time limit for others' code that runs inside tare."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from tare.processes.children import run


class DeadlineExceeded(BaseException):
    """The time ran out. It is no `Exception`, so a loop that retries on errors cannot
    swallow it.
    """


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `DeadlineExceeded` in a block that runs too long. It works only on the main thread.

    A block that is waiting for a child program gets more time, since that has its own limit.
    """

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
