"""Reading many transcripts, with progress, on several cores where that pays."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate, takewhile

import msgspec

from tare import terminal
from tare.audit.readers import read_transcript
from tare.audit.transcript import Detail, Transcript
from tare.errors import TareError
from tare.terminal import Progress
from tare.wording import counted

MIN_SHARE_BYTES = 8 << 20
"""Below this, another process takes longer than the reading that it saves."""
MAX_READERS = 4
_TRANSCRIPTS = msgspec.msgpack.Decoder(dict[int, Transcript])


@contextmanager
def reading(
    sizes: Mapping[str, int], detail: Detail, progress: Progress
) -> Iterator[list[Transcript]]:
    """Other cores read during the block. The list is filled after it, in the order of `sizes`."""
    paths = sorted(sizes, key=sizes.__getitem__, reverse=True)
    before = [0, *accumulate(sizes[path] for path in paths)]
    stage = f"reading {counted(len(paths), 'file')}, {before[-1] / 1e6:,.1f} MB"
    # A fork, unlike a new interpreter, starts at once. It is safe only while there is one thread.
    cores = os.cpu_count() or 1 if threading.active_count() == 1 else 1
    readers = min(MAX_READERS, cores, len(paths), before[-1] // MIN_SHARE_BYTES)
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(terminal.advance(stage, done, before[-1]))

    found, transcripts = {}, list[Transcript]()
    with tempfile.TemporaryFile(buffering=0) as queue, ExitStack() as stack:
        # Forks share a file's offset, so each index is read by just one of them.
        queue.write(b"".join(index.to_bytes(4) for index in range(len(paths))))
        queue.seek(0)
        turns = map(int.from_bytes, iter(lambda: queue.read(4), b""))
        forks = [stack.enter_context(_forked(paths, turns, detail)) for _ in range(readers - 1)]
        yield transcripts
        for index in turns:
            done = before[index]
            found[index] = read_transcript(paths[index], detail=detail, advance=advance)
        for wait in forks:
            found.update(wait())
    by_path = {paths[index]: transcript for index, transcript in found.items()}
    transcripts += [by_path[path].found_at(path) for path in sizes]


@contextmanager
def _forked(
    paths: Sequence[str], turns: Iterator[int], detail: Detail
) -> Iterator[Callable[[], dict[int, Transcript]]]:
    """Reads in another process, and gives the function that waits for it."""
    parent = os.getpid()
    with tempfile.TemporaryFile() as answer:
        if not (child := os.fork()):
            try:
                wanted = takewhile(lambda _: os.getppid() == parent, turns)
                found = {index: read_transcript(paths[index], detail=detail) for index in wanted}
                answer.write(msgspec.msgpack.encode(found))
                answer.flush()
                os._exit(0)
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)

        def wait() -> dict[int, Transcript]:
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
