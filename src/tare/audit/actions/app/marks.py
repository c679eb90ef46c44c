"""Where an app should put its cache marks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from tare.audit.actions.app.pricing import AppPricer, AppRequest
from tare.audit.actions.result import Remedy
from tare.conversation.cache import HOUR, MINUTE
from tare.gateway import Piece
from tare.gateway.apis.forms import BY_MODEL
from tare.histories.transcript import RECORDING
from tare.wording import listed

_MARK = '"cache_control": {"type": "ephemeral"}'
_HOURS_MARK = '"cache_control": {"type": "ephemeral", "ttl": "1h"}'
_USUAL_LIFETIME = 5 * MINUTE
"""A mark with no `ttl` asks for this."""
_BREAKPOINT = '"prompt_cache_breakpoint": {"mode": "explicit"}'
_MOST_BLOCKS = 4
"""How many of the first blocks of a system prompt, or of a first message, are tried."""
_SIMPLER_WINS = 1.005
"""A marking that costs at most this many times the cheapest is as good."""


class MarkPlace(NamedTuple):
    """A block of the opening that requests share. Position -1 is the last of its kind."""

    kind: str
    position: int

    def __str__(self) -> str:
        if self.kind == "tool":
            return "the last tool"
        whole = "the system prompt" if self.kind == "system" else "the first message"
        return whole if self.position < 0 else f"block {self.position + 1} of {whole}"


class Marking(NamedTuple):
    """One way to mark an app's requests: at a place in their opening, at their end, or both."""

    place: MarkPlace | None
    at_the_end: bool
    lifetime: int = _USUAL_LIFETIME

    def applied(self, requests: Sequence[AppRequest]) -> list[AppRequest]:
        """Gives the requests with these marks in place of the app's own."""
        return [x._replace(pieces=self._marked(x.pieces)) if x.markable else x for x in requests]

    def _marked(self, pieces: Sequence[Piece]) -> tuple[Piece, ...]:
        marked = [replace(x, cache_seconds=0) if x.cache_seconds else x for x in pieces]
        ends = [len(pieces) - 1] if self.at_the_end and pieces else []
        if self.place:
            blocks = _blocks(pieces, self.place.kind)
            if blocks and self.place.position < len(blocks):
                ends.append(blocks[self.place.position])
        for at in ends:
            marked[at] = replace(marked[at], cache_seconds=self.lifetime)
        return tuple(marked)


def cheapest_marking(requests: Sequence[AppRequest], pricer: AppPricer) -> Marking | None:
    """Finds the simplest marking that costs about the least.

    It gives None unless two requests take marks, since one says nothing of what is shared.
    """
    markable = [x for x in requests if x.markable]
    if len(markable) < 2:
        return None
    places = [None, *_places(markable)]
    if not any(x.needs_marks for x in markable):  # OpenAI's tools take no breakpoint
        places = [x for x in places if not (x and x.kind == "tool")]
    markings = [Marking(place, at_the_end) for at_the_end in (False, True) for place in places]
    markings.sort(key=lambda x: bool(x.place) + x.at_the_end)
    pauses = any(later.started - x.started > _USUAL_LIFETIME for x, later in pairwise(markable))
    if pauses and all(x.needs_marks and pricer.prices_an_hour(x) for x in markable):
        markings += [x._replace(lifetime=HOUR) for x in markings[1:]]
    costs = {marking: pricer.cost(marking.applied(markable)) for marking in markings}
    return next(x for x in markings if costs[x] <= _SIMPLER_WINS * min(costs.values()))


def _places(requests: Sequence[AppRequest]) -> Iterator[MarkPlace]:
    for kind in ("system", "tool", "user"):
        most = max(len(_blocks(x.pieces, kind)) for x in requests)
        if most and kind != "user":  # a first message's last block is the question
            yield MarkPlace(kind, -1)
        if kind != "tool":
            yield from (MarkPlace(kind, at) for at in range(min(most - 1, _MOST_BLOCKS)))


def _blocks(pieces: Sequence[Piece], kind: str) -> list[int]:
    """Finds the blocks of a kind before the first reply. An output's schema counts as no tool."""
    opening = takewhile(lambda x: x.kind not in BY_MODEL, pieces)
    kinds = (kind, "media") if kind == "user" else (kind,)
    return [at for at, x in enumerate(opening) if x.kind in kinds and (x.name or kind != "tool")]


def has_marks(requests: Sequence[AppRequest]) -> bool:
    return any(piece.cache_seconds for x in requests if x.markable for piece in x.pieces)


def steps(marking: Marking, requests: Sequence[AppRequest]) -> Iterator[Remedy]:
    """Words the marking as steps that the user can paste."""
    replaces_marks = has_marks(requests)
    places = [str(marking.place)] if marking.place else []
    if marking.at_the_end:
        places.append("each request's end")
    if not places:
        text = "Remove the cache marks: their writes cost more than their reads save."
        yield Remedy(RECORDING, "remove the cache marks", text)
        return
    brief = f"mark {'only ' if replaces_marks else ''}{listed(places)}"
    mark = _MARK
    if marking.lifetime == HOUR:
        brief, mark = f"{brief}, for an hour", _HOURS_MARK
    if replaces_marks:
        yield Remedy(RECORDING, brief, "Remove the cache marks that the app sets now.")
    if marking.place and any(x.markable and not x.needs_marks for x in requests):
        text = f"For OpenAI, send {marking.place} as a block of a message, and add this to it:"
        yield Remedy(RECORDING, brief, text, _BREAKPOINT, "json")
    if not any(x.needs_marks for x in requests):
        return
    if marking.place == MarkPlace("system", -1):
        text = "Mark the system prompt, by sending it as a block. Of several blocks, mark the last:"
        paste = f'"system": [{{"type": "text", "text": "YOUR SYSTEM PROMPT", {mark}}}]'
        yield Remedy(RECORDING, brief, text, paste, "json")
    elif marking.place:
        yield Remedy(RECORDING, brief, f"Add this to {marking.place}:", mark, "json")
    if marking.at_the_end:
        text = "Add this to each request, beside its messages. It marks the request's end:"
        yield Remedy(RECORDING, brief, text, mark, "json")
