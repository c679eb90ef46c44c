"""`--record-missing`: a request that no recorded reply fits goes to the provider, and is saved.

New exchanges are written as provisional. When a scope ends, one line keeps them and drops those
that went unused, so a kill at any moment leaves each scope either as it was or complete.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

from aiohttp import web

from tare.gateway import ModelRequest, RawReply
from tare.gateway.apis import is_free
from tare.gateway.apis.forms import Prompt
from tare.gateway.destinations import Destination
from tare.gateway.recorder import Recorder
from tare.gateway.recording.rows import AmendRow, ExchangeRow, ExitRow
from tare.gateway.recording.writing import RecordingWriter
from tare.gateway.suite import PytestWatch, Visit
from tare.provider import FAULTS_OF_A_REQUEST
from tare.replay.field_differences import IgnoredFields
from tare.replay.matching import keeps_the_words
from tare.replay.playback import Playback, PlayedVisit
from tare.replay.result import Divergence
from tare.replay.scopes import RecordedScopes
from tare.replay.steps import Run, Step, content
from tare.replay.verdict import judge

SAVE_EVERY_SECONDS = 0.1
"""How soon a test that has ended is safe from a kill."""

_NEVER_DEARER = 1e12
"""A threshold that no rise passes, so that a dearer model diverges too, and is recorded."""


class _NotRecorded(Exception):
    """The request must go to the provider."""


class RecordingPlayback(Playback):
    """A playback that sends what it cannot answer to the provider, and records that."""

    def __init__(
        self,
        scopes: RecordedScopes,
        watch: PytestWatch,
        ignored: IgnoredFields,
        writer: RecordingWriter,
        destinations: Mapping[str, Destination],
        *,
        keeps_requests: bool,
    ) -> None:
        super().__init__(scopes, watch, writer.mask, ignored, keeps_requests=keeps_requests)
        self._writer = writer
        self.recorder = Recorder(writer, destinations, first_number=scopes.recording.next_number)
        self.amendments: dict[str, AmendRow] = {}
        self._in_flight: Counter[PlayedVisit] = Counter()
        self._unanswered: dict[PlayedVisit, dict[bytes, ExchangeRow]] = defaultdict(dict)
        self._used_others: set[tuple[str, str, bytes]] = set()
        self._baselines: dict[PlayedVisit, dict[int, Step]] = {}
        self._waiting: dict[PlayedVisit, None] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def answer(
        self, played: PlayedVisit, http: web.BaseRequest, path: str
    ) -> web.StreamResponse:
        self._waiting[played] = None
        if not self._timer:
            self._save_from_now_on()
        try:
            return await super().answer(played, http, path)
        except _NotRecorded:
            row = self.recorder.new_row(http, path, Visit(played.scope.name, played.scope.visit))
        row.provisional = True
        played.live.append(row)
        self._in_flight[played] += 1
        body = await http.read()
        try:
            return await self.recorder.record(http, row)
        finally:
            self._in_flight[played] -= 1
            self._unanswered[played].pop(body, None)
            if not (_is_answered(row) or is_free(row.method, row.path)):
                self._unanswered[played][body] = row

    def reply_to(self, played: PlayedVisit, request: ModelRequest) -> RawReply:
        if raw := played.player.reply_to(request, partial(self._holds, played)):
            return raw
        raise _NotRecorded

    def reply_to_other(self, played: PlayedVisit, method: str, path: str, body: bytes) -> RawReply:
        """Replay only a whole recorded batch of embeddings, since batches are kept or dropped
        whole.
        """
        raw = self.recorded_other(played, method, path, body)
        used = [x for x in played.scope.playable.others if x.raw is raw]
        if raw and is_free(method, path) and not played.live:
            return raw
        if not (raw and used and raw.status == 200):
            raise _NotRecorded
        self._used_others.add((played.scope.name, used[0].path, used[0].body))
        return raw

    def finish(self, status: int) -> None:
        super().finish(status)
        recorded = self.scopes.recording.status
        for played in self.played.values():
            if played.scope.may_run_in_part:
                self._save(played, failed=False)
            elif self.scopes.is_suite:
                self._save(played, failed=played.visit.outcome in ("failed", ""))
            elif played.player.was_asked:
                self._save(played, failed=status not in (0, recorded))
                if played.is_recorded_anew and status != recorded:
                    self._writer.write(ExitRow(status))
        if self.scopes.is_suite and recorded is None and status == 0:
            self._writer.write(ExitRow(status))  # a recording that was cut short is whole again

    def _holds(self, played: PlayedVisit, step: Step) -> bool:
        """Whether a replay could weigh this request, and the reply is still an answer to it."""
        original = step.original
        if played not in self._baselines:
            steps = played.scope.old_run(0, played.player.recorded_run).steps
            self._baselines[played] = {x.original.position: x for x in steps}
        old = self._baselines[played].get(original.position, Step(original.asked, original))
        before, after = old.asked.prompt, step.asked.prompt
        if not (original.reply or original.raw.status in FAULTS_OF_A_REQUEST):
            return False
        if not keeps_the_words(after, before) or (played.live and _said(after) != _said(before)):
            return False
        if step.asked == old.asked:
            return True
        pricer, ignored = self.scopes.pricer, self.ignored
        alone = judge([Run([old], {})], [Run([step], {})], [], pricer, _NEVER_DEARER, ignored)
        return alone.verdict != "diverged" and not (
            alone.text_changed and self._hides_cache(played)
        )

    def _hides_cache(self, played: PlayedVisit) -> bool:
        return played.scope.has_unexplained_reads and not self.scopes.explains_cache()

    def _save_from_now_on(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(
            SAVE_EVERY_SECONDS, self._save_from_now_on
        )
        self.watch.catch_up()
        for played in [x for x in self._waiting if x.visit.outcome and not self._in_flight[x]]:
            del self._waiting[played]
            self._save(played, failed=played.visit.outcome == "failed")

    def _save(self, played: PlayedVisit, *, failed: bool) -> None:
        scope = played.scope
        if played.is_recorded_anew or played.not_saved:
            return
        if not (played.live or self._has_stale_replies(played)):
            return
        if oversized := [x for x in played.player.divergences() if x.id == "too-large"]:
            played.not_saved = oversized[0]
        elif unanswered := [*self._unanswered[played].values()]:
            played.not_saved = _of_unanswered(unanswered[0])
        elif failed and scope.is_recorded and not scope.failed:
            text = "What had passed now fails, so its recording was kept, and nothing new was saved"
            played.not_saved = Divergence("exit-status", text)
        else:
            played.is_recorded_anew = True
            if scope.name not in self.amendments:
                keep = [row.number for row in played.live]
                failed = failed and self.scopes.is_suite
                amendment = AmendRow(scope.name, keep, self._unused(played), failed)
                self.amendments[scope.name] = amendment
                self._writer.write(amendment)

    def _has_stale_replies(self, played: PlayedVisit) -> bool:
        if played.scope.may_run_in_part or played.visit.outcome == "skipped":
            return False
        # One worker may set a fixture up for all, and leave its result to the others.
        visits = (x for x in self.played.values() if x.scope is played.scope)
        if not played.player.was_asked and any(x.player.was_asked for x in visits):
            return False
        return any(x.id == "unused-reply" for x in played.player.divergences())

    def _unused(self, played: PlayedVisit) -> list[int]:
        scope, exchanges = played.scope, self.scopes.recording.exchanges
        if scope.may_run_in_part:
            return []
        used = {exchanges[step.original.position].number for step in played.player.run.steps}
        used |= {
            x.number
            for x in scope.playable.others
            if is_free(x.method, x.path) or (scope.name, x.path, x.body) in self._used_others
        }
        return [row.number for row in scope.all_rows if row.number not in used]


def _said(prompt: Prompt) -> list[tuple[str, str, str]]:
    """What the model wrote in a prompt. Once that differs, no recorded reply fits any more."""
    return [content(x) for x in prompt.of("assistant", "call")]


def _is_answered(row: ExchangeRow) -> bool:
    """An error that blames the request counts, since an app may provoke one on purpose."""
    return row.ended != "cut" and (row.status < 300 or row.status in FAULTS_OF_A_REQUEST)


def _of_unanswered(row: ExchangeRow) -> Divergence:
    cause = f"answered with status {row.status}"
    if row.status in (401, 403):
        cause += "; see that its key is set"
    elif row.ended != "whole":
        cause = f"gave no whole reply; see that {row.variable} leads to it"
    return Divergence("refused", f"Nothing was saved, since the provider {cause}")
