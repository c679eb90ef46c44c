"""A recording, divided into its scopes. Each is read only when it is needed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from tare.gateway.apis import is_free
from tare.gateway.recording import OtherExchange, RecordedExchange, Recording
from tare.gateway.recording.reading import read_embeddings
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.suite import COLLECTION, WHOLE_RUN, is_test
from tare.replay.matching import without_retried
from tare.replay.player import PlayableReplies
from tare.replay.pricing import RequestPricer
from tare.replay.steps import OriginalExchange, RequestReader, Run, Step
from tare.replay.verdict import unexplained_reads


class RecordedScopes:
    """A recording's scopes, by name. One that has no tests has only `WHOLE_RUN`."""

    def __init__(self, recording: Recording, pricer: RequestPricer) -> None:
        self.recording, self.pricer = recording, pricer
        self.reader = RequestReader()
        """One reader for all scopes, since a test may continue what a fixture left with the
        provider.
        """
        self.rows: dict[str, list[ExchangeRow]] = defaultdict(list)
        for row in recording.exchange_rows.values():
            self.rows[row.scope].append(row)
        self.rows = dict(self.rows)
        self.is_suite = any(scope != WHOLE_RUN for scope in self.rows)
        self.exchanges = {x.number: (place, x) for place, x in enumerate(recording.exchanges)}
        self.others = {x.number: x for x in recording.others}
        self._opened: dict[str, RecordedScope] = {}

    def __getitem__(self, name: str) -> "RecordedScope":
        """The scope of this name, which is empty if it was not recorded."""
        if name not in self._opened:
            self._opened[name] = RecordedScope(name, self)
        return self._opened[name]

    @property
    def tests(self) -> list[str]:
        return [name for name, rows in self.rows.items() if is_test(name) and paid_rows(rows)]

    @property
    def free_requests(self) -> list[OtherExchange]:
        return [x for x in self.recording.others if is_free(x.method, x.path)]

    def explains_cache(self) -> bool:
        """Whether tare's rules explain what the provider read from its cache, over all scopes."""
        return self._explains_cache

    @cached_property
    def _explains_cache(self) -> bool:
        originals = [x for name in self.rows for x in self[name].playable.originals]
        return not _has_unexplained_reads(originals, self.pricer)


class RecordedScope:
    """The recorded exchanges of one scope. If it ran several times, the first visit counts."""

    def __init__(self, name: str, scopes: RecordedScopes) -> None:
        self.name, self._scopes = name, scopes
        self.all_rows = scopes.rows.get(name, [])
        paid = paid_rows(self.all_rows)
        self.is_recorded = bool(paid)
        self.visit = paid[0].visit if paid else 0
        self.failed = name in scopes.recording.failed
        self.may_run_in_part = scopes.is_suite and name in (WHOLE_RUN, COLLECTION)
        """What runs outside the tests depends on which of them were chosen."""
        numbers = [row.number for row in self.all_rows if row.visit == self.visit]
        exchanges = (scopes.exchanges[x] for x in numbers if x in scopes.exchanges)
        originals = without_retried([self._original(place, x) for place, x in exchanges])
        others = [scopes.others[x] for x in numbers if x in scopes.others]
        self.playable = PlayableReplies(originals, read_embeddings(others), others)

    @cached_property
    def accepted(self) -> list[tuple[list[Step], dict[str, int] | None]]:
        """Each accepted run's steps, and its embedded tokens if they were counted."""
        if not (accepted := self._scopes.recording.accepted_in(self.name)):
            return []
        runs, originals = [], {x.position: x for x in self.playable.originals}
        for number, answered in enumerate(accepted.runs):
            reader = RequestReader(self._scopes.reader, continues=True)
            steps = []
            for request, place in answered:
                if original := originals.get(place):
                    steps.append(Step(reader.asked(request), original))
                    reader.answered(request, original.reply)
            embedded = accepted.embedded[number] if number < len(accepted.embedded) else None
            runs.append((steps, embedded))
        return runs

    @cached_property
    def has_unexplained_reads(self) -> bool:
        return _has_unexplained_reads(self.playable.originals, self._scopes.pricer)

    def old_run(self, number: int, recorded: Run) -> Run:
        """The old side for the run of this number: an accepted one, or else `recorded`."""
        if not self.accepted:
            return recorded
        steps, embedded = self.accepted[number % len(self.accepted)]
        return Run(steps, recorded.embedded if embedded is None else embedded)

    def _original(self, place: int, exchange: RecordedExchange) -> OriginalExchange:
        request, reply, output = exchange.request, exchange.reply, 0
        if reply and reply.usage:
            output = reply.usage.output
        elif reply:
            output = sum(map(self._scopes.pricer.estimator.tokens, reply.pieces))
        asked = self._scopes.reader.asked(request)
        self._scopes.reader.answered(request, reply)
        return OriginalExchange(place, asked, exchange.raw, reply, output, exchange.started)


def _has_unexplained_reads(originals: Sequence[OriginalExchange], pricer: RequestPricer) -> bool:
    bill = pricer.bill([Run([Step(x.asked, x) for x in originals], {})])
    return unexplained_reads(bill, pricer) is not None


def paid_rows(rows: list[ExchangeRow]) -> list[ExchangeRow]:
    return [row for row in rows if not is_free(row.method, row.path)]
