"""The differences between two requests that tare can neither weigh nor call free.

The readers keep every such field (see `gateway.apis.unweighed`), so no list here needs to be whole.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tare.errors import InputError
from tare.gateway import Piece, Prompt
from tare.gateway.apis.forms import BY_MODEL, Field
from tare.gateway.apis.unweighed import PRESENT
from tare.replay.steps import AskedRequest, content

_INDEX = re.compile(r"\[\d*\]")
_THREADS_BETA = "message-threads-"
"""It only allows `thread`, whose history is weighed."""


class Difference(NamedTuple):
    """A field of a request, with its value on each side."""

    field: str
    before: str
    after: str
    """Empty where that side has no such value."""


class IgnoredFields:
    """The fields for which the user vouches with `--ignore-field`."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        if isinstance(names, str):
            names = [names]
        self._names = [_dotted(name) for name in names]
        if ".." in self._names:
            raise InputError("--ignore-field needs a field's name, such as reasoning.summary")
        self.met: set[str] = set()
        """The ignored fields that really differed."""

    def covers(self, field: str) -> bool:
        """Whether a field is ignored. A name matches any run of a path's parts, and all
        below it.
        """
        return any(name in _dotted(field) for name in self._names)

    def excuses(self, field: str) -> bool:
        """Whether a field that did differ is ignored. If so, it is noted in `met`."""
        if found := self.covers(field):
            self.met.add(without_indexes(field))
        return found


def without_indexes(field: str) -> str:
    return _INDEX.sub("", field)


def _dotted(name: str) -> str:
    return f".{without_indexes(name).strip('$. ').casefold()}."


def differences(old: Prompt, new: Prompt, ignored: IgnoredFields) -> list[Difference]:
    if old.unweighed == new.unweighed and old.pieces == new.pieces:
        return []
    # Of a reply that the provider holds, tare has only the text.
    both_sent_whole = bool(old.previous_id) == bool(new.previous_id)
    old_pieces, new_pieces = (
        [x for x in prompt.pieces if x.unweighed and (both_sent_whole or x.kind not in BY_MODEL)]
        for prompt in (old, new)
    )
    before, after = _exact(old, old_pieces), _exact(new, new_pieces)
    gone, come = [*(before - after)], [*(after - before)]
    if old_pieces or new_pieces:
        dropped_turns = new.turn < old.turn
        for kind, field, whole in _only_in(old_pieces, old, new_pieces, new):
            leaves_with_it = kind == "tool" or (dropped_turns and kind != "system")
            if not (whole and leaves_with_it):
                gone.append(field)
        for _, field, whole in _only_in(new_pieces, new, old_pieces, old):
            if not (whole and field.name == "tools.strict"):
                come.append(field)
    return _paired(gone, come, ignored)


def beta_differences(
    old: AskedRequest, new: AskedRequest, ignored: IgnoredFields
) -> list[Difference]:
    if old.betas is None or new.betas is None or old.betas == new.betas:
        return []
    header = "anthropic-beta" if new.api == "anthropic" else "openai-beta"
    before, after = (
        {Field(f"{header}.{x}", PRESENT) for x in betas if not x.startswith(_THREADS_BETA)}
        for betas in (old.betas, new.betas)
    )
    return _paired(sorted(before - after), sorted(after - before), ignored)


def _exact(prompt: Prompt, pieces: list[Piece]) -> Counter[Field]:
    """What must be there as often as before: settings, pictures, the provider's own tools."""
    return Counter(
        [*prompt.unweighed, *(field for x in pieces if x.opaque for field in x.unweighed)]
    )


def _only_in(
    pieces: list[Piece], prompt: Prompt, other_pieces: list[Piece], other: Prompt
) -> Iterator[tuple[str, Field, bool]]:
    """Each field that the other side lacks, with its piece's kind and whether that is missing too.

    A piece that was added, dropped or reworded may have any field that the other side has.
    """
    ours, theirs = (
        Counter((_identity(x), field) for x in side if not x.opaque for field in x.unweighed)
        for side in (pieces, other_pieces)
    )
    if missing := ours - theirs:
        known = {field for _, field in theirs}
        extra = Counter(map(_identity, prompt.pieces)) - Counter(map(_identity, other.pieces))
        for identity, field in missing:
            whole = identity in extra
            if not (whole and field in known):
                yield identity[0], field, whole


def _identity(piece: Piece) -> tuple[str, ...]:
    return (piece.kind, piece.name) if piece.kind == "tool" else content(piece)


def _paired(gone: list[Field], come: list[Field], ignored: IgnoredFields) -> list[Difference]:
    """One difference for each field. A block that came or went stands for all of its own fields."""
    before, after = dict(reversed(gone)), dict(reversed(come))
    names = [x for x in dict.fromkeys(x.name for x in (*come, *gone)) if not ignored.excuses(x)]
    blocks = tuple(f"{x}." for x in names if PRESENT in (before.get(x), after.get(x)))
    return [
        Difference(name, before.get(name, ""), after.get(name, ""))
        for name in names
        if not name.startswith(blocks)
    ]
