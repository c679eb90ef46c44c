"""Stands in for the provider while one process runs, or passes through one scope."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tare.gateway import ModelRequest, RawReply, refusal
from tare.gateway.apis import embeddings
from tare.gateway.recording import OtherExchange, RecordedEmbedding
from tare.gateway.recording.packing import KeptRequests
from tare.replay import divergence
from tare.replay.embeddings import EmbeddingReplies
from tare.replay.field_differences import IgnoredFields
from tare.replay.matching import Matcher
from tare.replay.result import Divergence
from tare.replay.steps import AskedRequest, OriginalExchange, RequestReader, Run, Step
from tare.replay.unread import UnreadReplies, request_name

NO_MATCH = "tare replay: no recorded reply fits this request; make a new recording if it is meant"


class PlayableReplies(NamedTuple):
    """The replies that one `Player` may give: a whole recording's, or a part's."""

    originals: Sequence[OriginalExchange]
    embeddings: Sequence[RecordedEmbedding]
    others: Sequence[OtherExchange]
    """The exchanges that asked no model for a reply, embeddings included."""

    @property
    def unread(self) -> list[OtherExchange]:
        embedding = {x.number for x in self.embeddings}
        return [x for x in self.others if x.number not in embedding]


class Player:
    """Answers requests from recorded replies, and notes what was asked."""

    def __init__(
        self,
        playable: PlayableReplies,
        reader: RequestReader,
        count: Callable[[str], int],
        ignored: IgnoredFields,
        kept: KeptRequests | None = None,
    ) -> None:
        """`kept` takes each request that is answered, for `--accept`."""
        self._originals, self._reader, self._kept = playable.originals, reader, kept
        self._matcher = Matcher(playable.originals)
        self._embeddings = EmbeddingReplies(playable.embeddings, count, ignored)
        self.unread = UnreadReplies(playable.unread, ignored)
        self._steps: list[Step] = []
        self._unmatched: list[AskedRequest] = []
        self._oversized: list[str] = []
        self._embedding_requests = 0

    def answer(self, request: ModelRequest) -> RawReply:
        return self.reply_to(request) or refusal(400, NO_MATCH)

    def reply_to(
        self, request: ModelRequest, holds: Callable[[Step], bool] | None = None
    ) -> RawReply | None:
        """The recorded reply that fits a request, if any does. For `holds`, see `Matcher.match`."""
        asked = self._reader.asked(request)
        if not (original := self._matcher.match(asked, holds)):
            self._unmatched.append(asked)
            return None
        self._steps.append(Step(asked, original))
        self._reader.answered(request, original.reply)
        if self._kept is not None:
            self._kept.add(request, original.position)
        return original.raw

    def answer_other(self, method: str, path: str, body: bytes) -> RawReply | None:
        if method == "POST" and (request := embeddings.read_request(path, body)):
            self._embedding_requests += 1
            return self._embeddings.answer(request)
        return self.unread.answer(method, path, body)

    def note_oversized(self, method: str, path: str) -> None:
        self._oversized.append(request_name(method, path))

    @property
    def run(self) -> Run:
        """What the process did."""
        return Run(self._steps, self._embeddings.asked_tokens)

    @property
    def recorded_run(self) -> Run:
        steps = [Step(original.asked, original) for original in self._originals]
        return Run(steps, self._embeddings.recorded_tokens)

    @property
    def was_asked(self) -> bool:
        """Whether the process sent anything that a provider would bill."""
        attempts = self._steps, self._unmatched, self._oversized, self.unread.refused
        return bool(self._embedding_requests or self.unread.answered or any(attempts))

    @property
    def has_replies_left(self) -> bool:
        return any(True for _ in divergence.of_unused(self._originals, self._steps))

    @property
    def ran_past_the_end(self) -> bool:
        return len(self._steps) + len(self._unmatched) > len(self._originals)

    def divergences(self) -> Iterator[Divergence]:
        """The divergences that need no pricing: requests with no reply, and unused replies."""
        yield from map(divergence.of_oversized, self._oversized)
        forms = {original.asked.form for original in self._originals}
        for asked in self._unmatched:
            yield divergence.of_unmatched(asked, forms, self._matcher.why_none(asked))
        yield from self._embeddings.divergences()
        yield from self.unread.divergences()
        yield from divergence.of_unused(self._originals, self._steps)
