"""A program that reads transcripts, so that several cores can share a large history.

It takes a job on stdin, and answers with batches that each follow their length.
"""

import gc
import os
import struct
import sys

import msgspec

from tare.audit.readers import read_transcript
from tare.audit.transcript import Detail, Transcript

Job = tuple[list[bytes], Detail]
"""The paths, and how much of them to read."""
Batch = tuple[int, list[Transcript]]
"""The bytes read since the last batch, and the transcripts finished."""

LENGTH = struct.Struct("<Q")
_BATCH_BYTES = 16 << 20


def main() -> None:
    gc.set_threshold(100_000)  # rows are many and short-lived
    paths, detail = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job)
    done: list[Transcript] = []
    untold = 0

    def advance(size: int, threshold: int = _BATCH_BYTES) -> None:
        nonlocal untold
        untold += size
        if untold >= threshold:
            message = msgspec.msgpack.encode((untold, done))
            sys.stdout.buffer.writelines((LENGTH.pack(len(message)), message))
            sys.stdout.buffer.flush()
            untold = 0
            done.clear()

    for path in paths:
        done.append(read_transcript(os.fsdecode(path), detail=detail, advance=advance))
    advance(0, threshold=0)


if __name__ == "__main__":
    main()
