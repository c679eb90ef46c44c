"""The sampled stretches, read again with their text. No other text is kept."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from tare.conversation import Conversation, Part, Request
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tare.judging.costs import Stretch
from tare.judging.needs import Need, ResultPlace, needs_of

MAX_HELD_BYTES = 16 << 20
"""A file with more sampled text than this is read in several passes, to bound the memory."""


class StretchText:
    """A stretch whose requests have their text."""

    def __init__(self, stretch: Stretch, requests: Sequence[Request]) -> None:
        self.stretch, self.requests = stretch, requests
        self._needs: defaultdict[ResultPlace, list[Need]] | None = None
        self._finding = threading.Lock()

    def part(self, place: ResultPlace) -> Part:
        at, position = place
        return self.requests[at].added[position]

    @property
    def needs(self) -> Mapping[ResultPlace, Sequence[Need]]:
        """The needs, by the latest result to supply each. They are found once for all savers."""
        with self._finding:
            if self._needs is None:
                self._needs = defaultdict(list)
                for need in needs_of(self.requests):
                    self._needs[need.suppliers[-1]].append(need)
            return self._needs


def read_texts(stretches: Iterable[Stretch]) -> Iterator[tuple[Stretch, StretchText | None]]:
    """Yields each stretch with its text, or with None if its file no longer holds it."""
    for batch in _batches(stretches):
        found = _read(batch)
        for stretch in batch:
            ordinal, wanted = stretch.conversation.ordinal, stretch.requests
            again = found[ordinal].requests[stretch.span] if ordinal < len(found) else []
            if list(map(_identity, again)) == list(map(_identity, wanted)):
                pairs = zip(wanted, again, strict=True)
                requests = [replace(x, added=y.added, reply=y.reply) for x, y in pairs]
                yield stretch, StretchText(stretch, requests)
            else:
                yield stretch, None


def _identity(request: Request) -> object:
    return request.message_id, [part.source for part in request.added]


def _batches(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    """Groups the stretches by file, with as many in a group as may be held at once."""
    path = attrgetter("conversation.path")
    for _, in_file in groupby(sorted(stretches, key=path), path):
        batch: list[Stretch] = []
        size = 0
        for stretch in in_file:
            if size > MAX_HELD_BYTES:
                yield batch
                batch, size = [], 0
            batch.append(stretch)
            size += stretch.size
        yield batch


def _read(batch: Sequence[Stretch]) -> list[Conversation]:
    wanted = {request.message_id for stretch in batch for request in stretch.requests}
    swept: defaultdict[int, int] = defaultdict(int)

    def sweep(conversations: Sequence[Conversation]) -> None:
        for number, conversation in enumerate(conversations):
            for request in conversation.requests[swept[number] : -1]:
                swept[number] += 1
                if request.message_id not in wanted:
                    request.added = request.reply = ()

    return read_transcript(
        batch[0].conversation.path, detail=Detail.TEXT, sweep=sweep
    ).conversations
