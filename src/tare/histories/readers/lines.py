"""Lines of JSON, read a block at a time: quickly, and in bounded memory."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedIOBase
from itertools import islice
from typing import TypeVar

import msgspec

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

MAX_LINE_BYTES = 64 << 20
"""A line is held whole, so a longer one is skipped, to bound the memory."""
MAX_DOCUMENT_BYTES = 200 << 20
"""A document is held whole, and an audit keeps under 300 MB."""
BLOCK_BYTES = 256 << 10
"""Lines are decoded this much at a time, which is quick and needs little memory."""
ANY: msgspec.json.Decoder[object] = msgspec.json.Decoder(object)
BROKEN_ARCHIVE = EOFError, zlib.error, zstd.ZstdError
_BLANK = b"\xef\xbb\xbf \t\r\n"


class Unreadable(Exception):
    """A line that is skipped. The message gives the cause, and none of the line's text."""


class UnknownRow(Unreadable):
    """Hosts add kinds of row with every release. Such a row matters only if it holds a count."""


class UnknownFormat(Exception):
    """A version of a host's format that is newer than tare. The rest of the file is not read."""

    def __init__(self, host: str, version: object) -> None:
        shown = f"version {version}" if re.fullmatch(r"[\d.]{1,12}", str(version)) else "a version"
        super().__init__(f"{shown} of {host}'s format, which tare does not know; upgrade tare")


def read_whole(path: str) -> bytes:
    with _open(path) as file:
        document = file.read(MAX_DOCUMENT_BYTES + 1)
    if len(document) > MAX_DOCUMENT_BYTES:
        raise Unreadable(f"a document larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
    return document


def read_blocks(path: str) -> Iterator[bytes | None]:
    """Runs of whole lines. None stands for a line past the limit."""
    with _open(path) as file:
        while block := file.read(BLOCK_BYTES):
            if block.endswith(b"\n"):
                yield block
            elif len(block) + len(rest := file.readline(MAX_LINE_BYTES)) < MAX_LINE_BYTES:
                block, rest = block + rest, b""
                yield block
            else:
                while rest and not rest.endswith(b"\n"):
                    rest = file.readline(BLOCK_BYTES)
                yield block[: block.rfind(b"\n") + 1]
                yield None


def _open(path: str) -> BufferedIOBase:
    if path.lower().endswith(".zst"):
        return zstd.open(path)
    return gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb")  # noqa: PTH123


def filled_lines(block: bytes | None) -> list[tuple[int, bytes]]:
    """The line behind each entry of `rows_in`, with its index in the block."""
    return [x for x in enumerate((block or b"").split(b"\n")) if x[1].strip(_BLANK)] or [(0, b"")]


def rows_in(block: bytes | None, decoder: msgspec.json.Decoder[T]) -> Sequence[T | Unreadable]:
    """An entry for each line that is not blank."""
    if block is None:
        return [Unreadable(f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB")]
    try:
        return decoder.decode_lines(block)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return [_row(decoder, line) for line in block.split(b"\n") if line.strip(_BLANK)]


def _row(decoder: msgspec.json.Decoder[T], line: bytes) -> T | Unreadable:
    try:
        return decode(decoder, line)
    except Unreadable as error:
        utf16 = b"\0" in line[:4]
        return Unreadable("not UTF-8; save the file as UTF-8" if utf16 else str(error))


def first_line(path: str, ordinal: int) -> int:
    """Where a block begins. Lines are counted only when one must be named."""
    earlier = islice(read_blocks(path), ordinal)
    return 1 + sum(1 if block is None else block.count(b"\n") for block in earlier)


def decode(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Hosts cut text in mid-emoji, and msgspec rejects the half that is left.
            value = json.loads(bytes(data).decode("utf-8-sig", errors="replace"))
            return decoder.decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except msgspec.ValidationError as error:
        raise Unreadable("a row of unknown shape") from error
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Unreadable("cut off, or not JSON") from error
