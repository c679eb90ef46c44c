"""A run's requests, kept in a size that grows only with what is new in each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tare.gateway.apis import ModelRequest, read_request
from tare.gateway.recording.rows import PackedSpans, Spans
from tare.gateway.recording.tape import Tape

SHORTEST_COPY = 3
"""The fewest spans that are replaced by a reference, which itself takes three numbers."""
RECENT_REQUESTS = 16
"""How far back a copy reaches: enough for the chats that an app runs at once."""
MOST_SPANS = 2**23
"""More than the largest request has. Copies of copies could otherwise fill all memory."""


class KeptRequests:
    """Holds a run's requests until its verdict, each with the place of its recorded reply."""

    def __init__(self) -> None:
        self._tape, self._bytes, self._packer = Tape(), bytearray(), SpanPacker()
        self._requests: list[tuple[str, str, PackedSpans, int]] = []

    def add(self, request: ModelRequest, place: int) -> None:
        spans, new = self._tape.store(request.body)
        self._bytes += new
        self._requests.append((request.path, request.key, self._packer.pack(spans), place))

    def __iter__(self) -> Iterator[tuple[ModelRequest, int]]:
        earlier: list[Spans] = []
        for path, key, packed, place in self._requests:
            _remember(earlier, spans := unpacked(packed, earlier))
            request = read_request(path, b"".join(self._bytes[start:end] for start, end in spans))
            assert request
            yield replace(request, key=key), place


class SpanPacker:
    """Writes a stretch of spans that a recent request had as `(request, offset, count)`.

    A history alternates between old text and new, so each turn adds spans. Listing them
    all again for each request would make the file grow with the square of the turns.
    """

    def __init__(self, earlier_requests: int = 0) -> None:
        """Requests that were written before keep their numbers, and are never referred to."""
        self._earlier: list[Spans] = [[]] * earlier_requests
        self._places: dict[tuple[int, int], tuple[int, int]] = {}

    def pack(self, spans: Spans) -> PackedSpans:
        packed: PackedSpans = []
        at = 0
        while at < len(spans):
            request, offset = self._places.get(spans[at], (0, 0))
            source = self._earlier[request] if spans[at] in self._places else []
            count, most = 0, min(len(source) - offset, len(spans) - at)
            while count < most and source[offset + count] == spans[at + count]:
                count += 1
            packed.append((request, offset, count) if count >= SHORTEST_COPY else spans[at])
            at += count if count >= SHORTEST_COPY else 1
        for offset, span in reversed(list(enumerate(spans))):
            self._places[span] = len(self._earlier), offset
        _remember(self._earlier, spans)
        return packed


def _remember(earlier: list[Spans], spans: Spans) -> None:
    earlier.append(spans)
    if len(earlier) > RECENT_REQUESTS:
        earlier[-RECENT_REQUESTS - 1] = []


def unpacked(packed: PackedSpans, earlier: Sequence[Spans]) -> Spans:
    """Raises `ValueError` for a reference to nothing, or for far too many spans."""
    spans: Spans = []
    for item in packed:
        if len(item) == 2:
            spans.append((item[0], item[1]))
            continue
        request, offset, count = item
        if request >= len(earlier) or offset + count > len(earlier[request]):
            raise ValueError("it refers to a request that is missing")
        if len(spans) + count > MOST_SPANS:
            raise ValueError("its request is larger than any that tare relays")
        spans += earlier[request][offset : offset + count]
    return spans
