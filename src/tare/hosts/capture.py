"""Keeps a tool's output, of any length, in a fixed amount of memory."""

import codecs
import tempfile
from collections.abc import Iterator
from typing import Self

from tare.counting import Tokenizer
from tare.inputs import MIB

KEPT_BYTES = 64 * MIB
"""What is kept of the start, on disk. The count of longer output is extrapolated from it."""
TAIL_BYTES = 64 << 10
"""What is kept of the end, which is more than any host shows of it."""
_PIECE_BYTES = 256 << 10


class Capture:
    """The first 64 MiB of a stream, its end and its size.

    Nothing is counted until the stream has ended, so counting never slows a command.
    """

    def __init__(self) -> None:
        self._start = tempfile.SpooledTemporaryFile(MIB)  # noqa: SIM115
        self._end = b""
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._start.close()

    def write(self, chunk: bytes) -> None:
        if self.size < KEPT_BYTES:
            self._start.seek(self.size)
            self._start.write(chunk[: KEPT_BYTES - self.size])
        self._end = (self._end + chunk[-TAIL_BYTES:])[-TAIL_BYTES:]
        self.size += len(chunk)

    def head(self, size: int) -> str:
        """The first `size` bytes."""
        self._start.seek(0)
        return self._start.read(size).decode(errors="replace")

    def tail(self, size: int = TAIL_BYTES) -> str:
        return self._end[-size:].decode(errors="replace")

    def pieces(self, limit: int = KEPT_BYTES) -> Iterator[str]:
        """The start, in pieces that end with a line wherever the lines are short enough."""
        rest = ""
        for text in codecs.iterdecode(self._chunks(limit), "utf-8", "replace"):
            text = rest + text
            is_last = len(text) < _PIECE_BYTES // 4  # no character takes over four bytes
            end = len(text) if is_last or "\n" not in text else text.rindex("\n") + 1
            yield text[:end]
            rest = text[end:]
        if rest:
            yield rest

    def count(self, tokenizer: Tokenizer) -> tuple[int, bool]:
        """The tokens, and whether they were extrapolated."""
        limit = min(KEPT_BYTES, _most_bytes_counted(tokenizer))
        tokens = sum(map(tokenizer.count, self.pieces(limit)))
        return (tokens, False) if self.size <= limit else (tokens * self.size // limit, True)

    def _chunks(self, limit: int = KEPT_BYTES) -> Iterator[bytes]:
        for offset in range(0, min(self.size, limit), _PIECE_BYTES):
            self._start.seek(offset)
            yield self._start.read(_PIECE_BYTES)


def _most_bytes_counted(tokenizer: Tokenizer) -> int:
    """How much to count before extrapolating: `claude` is slow, and `provider` sends it away."""
    return MIB if tokenizer.name.partition(":")[0] in ("claude", "provider") else KEPT_BYTES
