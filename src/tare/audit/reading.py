"""Reading many transcripts, with progress, on several cores where that pays."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import msgspec

from tare import terminal
from tare.audit.readers import read_transcript
from tare.audit.transcript import Detail, Transcript
from tare.errors import TareError
from tare.terminal import Progress
from tare.wording import counted

MIN_SHARE_BYTES = 8 << 20
"""Below this, another process takes longer than the reading that it saves."""
MAX_SHARES = 4
_TRANSCRIPTS = msgspec.msgpack.Decoder(list[Transcript])


def read_all(sizes: Mapping[str, int], *, detail: Detail, progress: Progress) -> list[Transcript]:
    """The transcripts, in the order of `sizes`."""
    total = sum(sizes.values())
    # A fork, unlike a new interpreter, starts at once. It is safe only while there is one thread.
    cores = os.cpu_count() or 1 if threading.active_count() == 1 else 1
    own, *others = _share(sizes, min(MAX_SHARES, cores, len(sizes), total // MIN_SHARE_BYTES) or 1)
    stage = f"reading {counted(len(sizes), 'file')}, {total / 1e6:,.1f} MB"
    done, due = 0, sum(sizes[path] for path in own)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(terminal.advance(stage, done, due))

    with ExitStack() as stack:
        forks = [stack.enter_context(_forked(paths, detail)) for paths in others]
        found = {path: read_transcript(path, detail=detail, advance=advance) for path in own}
        for paths, wait in zip(others, forks, strict=True):
            found.update(zip(paths, wait(), strict=True))
    return [found[path].found_at(path) for path in sizes]


def _share(sizes: Mapping[str, int], count: int) -> list[list[str]]:
    shares: list[list[str]] = [[] for _ in range(count)]
    loads = [0] * count
    for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(path)
        loads[lightest] += sizes[path]
    return shares


@contextmanager
def _forked(paths: Sequence[str], detail: Detail) -> Iterator[Callable[[], list[Transcript]]]:
    """Reads in another process, and gives the function that waits for it."""
    parent = os.getpid()
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                alive = (path for path in paths if os.getppid() == parent)
                found = [read_transcript(path, detail=detail) for path in alive]
                answer.write(msgspec.msgpack.encode(found))
                answer.flush()
                os._exit(0)
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)

        def wait() -> list[Transcript]:
            nonlocal child
            status, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
            if status:
                raise TareError(f"a reader ended with status {status}; audit fewer files at once")
            answer.seek(0)
            return _TRANSCRIPTS.decode(answer.read())

        try:
            yield wait
        finally:
            if child:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
