"""One run of the command: each request goes to the player of the scope that made it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tare.gateway import ModelRequest, RawReply, refusal
from tare.gateway.apis import is_free
from tare.gateway.recording.masked_bodies import masked_live_request
from tare.gateway.recording.masking import Mask
from tare.gateway.recording.packing import KeptRequests
from tare.gateway.recording.rows import ExchangeRow
from tare.gateway.server import PROCESS, response, route
from tare.gateway.suite import PytestWatch, Visit
from tare.replay.field_differences import IgnoredFields
from tare.replay.player import NO_MATCH, Player
from tare.replay.result import Divergence
from tare.replay.scopes import RecordedScope, RecordedScopes
from tare.replay.steps import RequestReader
from tare.replay.unread import UnreadReplies


@dataclass(eq=False)
class PlayedVisit:
    """What happened in one visit to a scope."""

    visit: Visit
    scope: RecordedScope
    player: Player
    kept: KeptRequests | None
    live: list[ExchangeRow] = field(default_factory=list)
    """The requests that `--record-missing` sent to the provider."""
    is_recorded_anew: bool = False
    """`--record-missing` saved what differed, or the same from another visit."""
    not_saved: Divergence | None = None
    """Why `--record-missing` could not save it."""


class Playback:
    """Routes the requests of one run. Only the server's thread may touch it while that runs."""

    def __init__(
        self,
        scopes: RecordedScopes,
        watch: PytestWatch,
        mask: Mask,
        ignored: IgnoredFields,
        *,
        keeps_requests: bool,
    ) -> None:
        self.scopes, self.watch, self.ignored = scopes, watch, ignored
        self._rewrite = partial(masked_live_request, mask)
        self._keeps_requests = keeps_requests
        self._reader = RequestReader(scopes.reader)
        # A client may fetch its list of models once, in whichever test comes first.
        self._free = UnreadReplies(scopes.free_requests, ignored)
        self.played: dict[Visit, PlayedVisit] = {}
        self.fault: Exception | None = None
        self.played_in(watch.visits[0])  # now, so that a long recording delays no reply

    def played_in(self, visit: Visit) -> PlayedVisit:
        if visit not in self.played:
            scope, count = self.scopes[visit.scope], self.scopes.pricer.tokenizer.count
            kept = KeptRequests() if self._keeps_requests else None
            player = Player(scope.playable, self._reader, count, self.ignored, kept)
            self.played[visit] = PlayedVisit(visit, scope, player, kept)
        return self.played[visit]

    @property
    def unread_requests(self) -> Counter[str]:
        asked: Counter[str] = Counter()
        for played in self.played.values():
            asked.update(played.player.unread.asked)
        return asked

    async def handle(self, http: web.BaseRequest, path: str) -> web.StreamResponse:
        try:
            return await self.answer(self.played_in(self.watch.visit_of(http[PROCESS])), http, path)
        except Exception as error:
            self.fault = self.fault or error
            return response(refusal(500, f"tare replay failed: {error!r}"))

    async def answer(
        self, played: PlayedVisit, http: web.BaseRequest, path: str
    ) -> web.StreamResponse:
        async def from_model(request: ModelRequest, *_: object) -> web.StreamResponse:
            return response(self.reply_to(played, request))

        others = partial(self.reply_to_other, played)
        return await route(
            from_model, http, path, others, played.player.note_oversized, self._rewrite
        )

    def reply_to(self, played: PlayedVisit, request: ModelRequest) -> RawReply:
        return played.player.answer(request)

    def reply_to_other(self, played: PlayedVisit, method: str, path: str, body: bytes) -> RawReply:
        return self.recorded_other(played, method, path, body) or refusal(400, NO_MATCH)

    def recorded_other(
        self, played: PlayedVisit, method: str, path: str, body: bytes
    ) -> RawReply | None:
        raw = played.player.answer_other(method, path, body)
        return raw or (self._free.answer(method, path, body) if is_free(method, path) else None)

    def finish(self, status: int) -> None:
        """Take in the last events, once the command and the server have ended."""
        if self.fault:
            raise self.fault
        self.watch.catch_up()
        for visit in self.watch.visits:
            if visit.scope in self.scopes.rows and visit.outcome != "skipped":
                self.played_in(visit)
