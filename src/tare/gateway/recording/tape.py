"""Storing each text once, though an agent sends its whole history with every request."""

import re
from collections.abc import Iterable
from itertools import pairwise

from tare.gateway.recording.rows import Spans

SHORTEST = 32
"""A shorter text takes less room than a reference to it."""
_STRINGS = re.compile(rb'[^"\\]*(?:\\.[^"\\]*)*["\\]?', re.S)
"""Splits JSON after each quote that is not escaped."""


class Tape:
    """All the distinct text of a recording's requests, end to end.

    A request is stored as spans of it. It only grows, so a span stays valid.
    """

    def __init__(self, earlier: bytes = b"") -> None:
        self._places: dict[bytes | tuple[bytes, bytes], Spans] = {}
        self._new = bytearray()
        self._length = 0
        for string in _STRINGS.findall(earlier):
            for line in _lines(string):
                if len(line) >= SHORTEST:
                    self._places[line] = [(self._length, self._length + len(line))]
                self._length += len(line)

    def store(self, body: bytes) -> tuple[Spans, bytes]:
        """Store a body. Return its spans on the tape, and the bytes that had to be added."""
        *objects, last = body.split(b"},")
        spans: Spans = []
        # Known by what comes before it too, or every `{"type":"string"}` would be a span.
        for pair in pairwise([b"", *objects]):
            if pair not in self._places:
                self._places[pair] = self._strings(pair[1] + b"},")
            spans += self._places[pair]
        spans += self._strings(last)
        new, self._new = bytes(self._new), bytearray()
        return _joined(spans), new

    def _strings(self, text: bytes) -> Spans:
        return _joined(span for x in _STRINGS.findall(text) for span in self._place(x))

    def _place(self, text: bytes) -> Spans:
        if spans := self._places.get(text):
            return spans
        if len(text) >= SHORTEST and len(lines := _lines(text)) > 1:
            spans = _joined(span for line in lines for span in self._place(line))
        else:
            spans = [(self._length, self._length + len(text))]
            self._new += text
            self._length += len(text)
        if len(text) >= SHORTEST:
            self._places[text] = spans
        return spans


def _lines(string: bytes) -> list[bytes]:
    *lines, last = string.split(b"\\n")
    whole_lines = [line + b"\\n" for line in lines]
    return [*whole_lines, last] if last else whole_lines


def _joined(spans: Iterable[tuple[int, int]]) -> Spans:
    joined: Spans = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            joined[-1] = joined[-1][0], end
        elif start < end:
            joined.append((start, end))
    return joined
