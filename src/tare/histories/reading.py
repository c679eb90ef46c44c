"""Reading many transcripts, with progress, on several cores where that pays."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate, takewhile

from tare import terminal
from tare.histories.parallel import in_background, usable_cores
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail, Transcript
from tare.terminal import Progress
from tare.wording import counted

MIN_SHARE_BYTES = 8 << 20
"""Below this, another process takes longer than the reading that it saves."""
MAX_READERS = 4
"""Each reader holds a file's rows, so this bounds the memory on a machine with many cores."""


@contextmanager
def reading(
    sizes: Mapping[str, int], detail: Detail, progress: Progress
) -> Iterator[list[Transcript]]:
    """Reads the files on other cores during the block.

    The list is filled when the block ends, in the order of `sizes`.
    """
    paths = sorted(sizes, key=sizes.__getitem__, reverse=True)
    before = [0, *accumulate(sizes[path] for path in paths)]
    stage = f"reading {counted(len(paths), 'file')}, {before[-1] / 1e6:,.1f} MB"
    readers = min(MAX_READERS, usable_cores(), len(paths), before[-1] // MIN_SHARE_BYTES)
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

        def read_some() -> dict[int, Transcript]:
            wanted = takewhile(lambda _: os.getppid() == parent, turns)
            return {index: read_transcript(paths[index], detail=detail) for index in wanted}

        parent, kind = os.getpid(), dict[int, Transcript]
        forks = [stack.enter_context(in_background(read_some, kind)) for _ in range(readers - 1)]
        yield transcripts
        for index in turns:
            done = before[index]
            found[index] = read_transcript(paths[index], detail=detail, advance=advance)
        for wait in forks:
            found.update(wait())
    by_path = {paths[index]: transcript for index, transcript in found.items()}
    transcripts += [by_path[path].found_at(path) for path in sizes]
