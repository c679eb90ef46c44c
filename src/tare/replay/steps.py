"""The requests of a run, kept small, each with the recorded exchange that answered it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tare.gateway import Api, ModelRequest, Piece, Prompt, RawReply, Reply
from tare.gateway.apis import DIALECTS
from tare.gateway.metering import ProviderStore
from tare.gateway.routes import PROVIDERS

_VERSION_IN_PATH = re.compile(r"/(v\d\w*|models)(?=/|$)")
"""Clients differ in how much of this their base address holds."""
_PROVIDERS = {name: x.variables[0] for x in PROVIDERS for name in x.variables}


class RequestForm(NamedTuple):
    """What shapes a reply. A recorded reply is of no use to a request of another form."""

    api: Api
    stream: bool
    output_fields: frozenset[str]


class AskedRequest(NamedTuple):
    """A request to a model, without its body."""

    api: Api
    stream: bool
    prompt: Prompt
    """With what the provider held from earlier requests."""
    betas: tuple[str, ...] | None = None
    """The values of its beta headers. None where they were not recorded."""
    path: str = ""
    """What its path says beside the API. On Azure, that chooses the model."""
    provider: str = ""
    """The first of that provider's base-URL variables. Empty where it was not recorded."""

    @property
    def form(self) -> RequestForm:
        return RequestForm(self.api, self.stream, frozenset(self.prompt.output_fields))


class OriginalExchange(NamedTuple):
    """An exchange of the recording, as a replay uses it."""

    position: int
    asked: AskedRequest
    raw: RawReply
    reply: Reply | None
    """None for an error or a cut stream."""
    output: int
    """The reply's tokens. Only the provider's count has the thinking that it did not show."""
    started: float = 0
    """When it was sent, in seconds. Both sides of a replay meet the cache at these times."""


class Step(NamedTuple):
    """A request of a run, and the exchange whose reply it got."""

    asked: AskedRequest
    original: OriginalExchange


class Run(NamedTuple):
    """All that one process was, or would have been, billed for."""

    steps: Sequence[Step]
    embedded: dict[str, int]
    """The tokens that it had embedded, by model."""


def join_runs(parts: Iterable[Run]) -> Run:
    steps: list[Step] = []
    embedded: Counter[str] = Counter()
    for part in parts:
        steps += part.steps
        embedded.update(part.embedded)
    return Run(steps, dict(embedded))


class RequestReader:
    """Reads the requests of one run. It holds each piece once, however often that is sent again."""

    def __init__(self, earlier: "RequestReader | None" = None, *, continues: bool = False) -> None:
        """Share the pieces of an `earlier` reader and, if `continues`, what its provider stored."""
        self._pieces: dict[Piece, Piece] = earlier._pieces if earlier else {}
        self._held: ProviderStore = ProviderStore(earlier._held if earlier and continues else None)

    def asked(self, request: ModelRequest) -> AskedRequest:
        prompt = self._held.whole(request)
        pieces = tuple(self._pieces.setdefault(x, x) for x in prompt.pieces)
        return AskedRequest(
            request.api,
            request.stream,
            replace(prompt, pieces=pieces),
            request.betas,
            _path_beside_the_api(request),
            _PROVIDERS.get(request.variable, request.variable),
        )

    def answered(self, request: ModelRequest, reply: Reply | None) -> None:
        if reply:
            self._held.keep(request, reply)


def _path_beside_the_api(request: ModelRequest) -> str:
    before = re.sub(f"{DIALECTS[request.api].PATH}/?$", "", request.path)
    return _VERSION_IN_PATH.sub("", before).strip("/")


def content(piece: Piece) -> tuple[str, str, str]:
    """What a piece says, without the ids that some clients make up anew on each run."""
    return piece.kind, piece.name, piece.text
