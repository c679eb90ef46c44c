"""Work on another core. A fork, unlike a new interpreter, starts at once and has all the data."""

import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from tare.errors import TareError

T = TypeVar("T")


def usable_cores() -> int:
    """Counts the cores that forks may use. A fork is safe only while there is one thread."""
    if threading.active_count() > 1:
        return 1
    return os.cpu_count() or 1


@contextmanager
def in_background(
    work: Callable[[], T], kind: type[T], *, fork: bool = True
) -> Iterator[Callable[[], T]]:
    """Does the work in a fork, and gives a function that waits for its result of type `kind`.

    Without `fork`, that function does the work itself.
    """
    if not fork:
        yield work
        return
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                answer.write(msgspec.msgpack.encode(work()))
                answer.flush()
                os._exit(0)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)

        def wait() -> T:
            nonlocal child
            status, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
            if status:
                raise TareError(f"a reader ended with status {status}; audit fewer files at once")
            answer.seek(0)
            return msgspec.msgpack.decode(answer.read(), type=kind)

        try:
            yield wait
        finally:
            if child:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
