"""Reading many transcripts, with progress, on several cores where that pays."""

import os
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import msgspec

from tare import processes, terminal
from tare.audit.readers import read_transcript
from tare.audit.transcript import Detail, Transcript
from tare.audit.worker import LENGTH, Batch
from tare.errors import TareError
from tare.terminal import Progress
from tare.wording import counted

MIN_WORKER_BYTES = 32 << 20
"""Below this, starting a worker takes longer than the reading that it saves."""
MAX_WORKERS = 4
_SLOWEST_BYTES_A_SECOND = 100_000
_BATCH = msgspec.msgpack.Decoder(Batch)


def read_all(
    sizes: Mapping[str, int], *, detail: Detail, progress: Progress, meanwhile: Callable[[], object]
) -> list[Transcript]:
    """The transcripts, in the order of `sizes`. `meanwhile` runs while any workers read."""
    total = sum(sizes.values())
    advance = _meter(
        f"reading {counted(len(sizes), 'file')}, {total / 1e6:,.1f} MB", total, progress
    )
    count = min(MAX_WORKERS, os.cpu_count() or 1, len(sizes), total // MIN_WORKER_BYTES)
    if count < 2:
        return [read_transcript(x, detail=detail, advance=advance).found_at(x) for x in sizes]
    pool = ThreadPoolExecutor(count)
    stop = threading.Event()
    try:
        limit = 60 + total / _SLOWEST_BYTES_A_SECOND
        jobs = [pool.submit(_work, x, detail, limit, advance, stop) for x in _share(sizes, count)]
        meanwhile()
        by_path = {transcript.path: transcript for job in jobs for transcript in job.result()}
    finally:
        stop.set()
        pool.shutdown()
    return [by_path[path] for path in sizes]


def _share(sizes: Mapping[str, int], count: int) -> list[list[str]]:
    shares: list[list[str]] = [[] for _ in range(count)]
    loads = [0] * count
    for path in sorted(sizes, key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(path)
        loads[lightest] += sizes[path]
    return shares


def _work(
    paths: list[str],
    detail: Detail,
    time_limit: float,
    advance: Callable[[int], None],
    stop: threading.Event,
) -> list[Transcript]:
    transcripts: list[Transcript] = []
    received = bytearray()

    def receive(chunk: bytes) -> None:
        if stop.is_set():
            raise InterruptedError
        received.extend(chunk)
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                break
            size, batch = _BATCH.decode(received[LENGTH.size : end])
            del received[:end]
            transcripts.extend(batch)
            advance(size)

    finished = processes.run(
        [sys.executable, "-P", "-m", "tare.audit.worker"],
        env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        timeout=time_limit,
        stdin=msgspec.msgpack.encode((list(map(os.fsencode, paths)), detail)),
        stdout=receive,
    )
    if not finished.ok:
        raise TareError(f"reading the transcripts failed: {finished.complaint(lines=1)}")
    return [x.found_at(path) for x, path in zip(transcripts, paths, strict=True)]


def _meter(stage: str, total: int, progress: Progress) -> Callable[[int], None]:
    lock = threading.Lock()
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        with lock:
            done += size
            progress(terminal.advance(stage, done, total))

    return advance
