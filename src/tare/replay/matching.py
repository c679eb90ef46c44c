"""Which recorded reply answers a request, though its prompt may have changed."""

import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import dropwhile, islice, takewhile

from tare.gateway import Piece, Prompt
from tare.gateway.apis.forms import BY_MODEL, PieceKind
from tare.replay.steps import Asked, Original, content

MAX_USES = 10
"""Ends an app that would ask for ever."""
SHORTLIST = 32
"""The most candidates that one look-up gives, so that a match costs the same in any recording."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")

Texts = tuple[str, ...]


class _Traits:
    """What matching reads in a request."""

    def __init__(self, asked: Asked, issued: frozenset[str]) -> None:
        prompt = self.prompt = asked.prompt
        self.form = asked.form
        self.answers = issued & {x.call_id for x in prompt.news if x.kind == "result"}
        last_reply = [content(x) for x in _last(prompt, BY_MODEL) if x.kind != "thinking"]
        self.follows = hash((prompt.previous_id, self.answers, *last_reply))
        self.turn = prompt.turn
        self.newest = _texts(_last(prompt, ("user",)))
        self.said = hash(_texts(prompt.of("user", "media")))
        options = prompt.model, prompt.max_output, repr(prompt.settings)
        self.body = hash((self.form, self.follows, options, *map(content, prompt.pieces)))

    def close_keys(self) -> list[Hashable]:
        """A candidate under one of these beats all that are under neither."""
        return [self.body, (self.form, self.follows, self.turn, self.said)]

    def wide_keys(self) -> list[Hashable]:
        form, follows, turn = self.form, ("follows", self.follows), ("turn", self.turn)
        keys: list[Hashable] = [(form, follows, turn), (form, follows)]
        keys += [(form, "answers", call) for call in self.answers]
        return [*keys, (form, self.newest, turn), (form, self.newest), (form, turn), form]


class Matcher:
    """Gives out the replies of one recording to one process."""

    def __init__(self, originals: Sequence[Original]) -> None:
        calls = (call for x in originals if x.reply for call in x.reply.calls)
        self._issued = frozenset(call.id for call in calls if call.id)
        self._originals = {x.position: x for x in originals}
        self._traits = {x.position: _Traits(x.asked, self._issued) for x in originals}
        self._uses: Counter[int] = Counter()
        self._unused: dict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        self._used: dict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index in self._traits:
            for key in self._keys(index):
                self._unused[key][index] = None

    def match(self, asked: Asked) -> Original | None:
        new = _Traits(asked, self._issued)
        if same := self._unused.get(new.body):
            return self._take(next(iter(same)))
        found = self._fitting(new, self._under(new.close_keys())) or self._fitting(
            new, [*self._under(new.wide_keys()), *self._sharing_rare_words(new)]
        )
        return self._take(self._best(new, found)) if found else None

    def _fitting(self, new: _Traits, indexes: Iterable[int]) -> list[int]:
        left = (index for index in set(indexes) if self._uses[index] < MAX_USES)
        return [index for index in left if _fits(new, self._traits[index])]

    def _best(self, new: _Traits, found: list[int]) -> int:
        old = self._traits

        def distance(kind: PieceKind) -> Callable[[int], float]:
            texts = _texts(new.prompt.of(kind))
            return lambda index: _distance(texts, _texts(old[index].prompt.of(kind)))

        preferences: list[Callable[[int], float]] = [
            lambda index: old[index].follows != new.follows,
            lambda index: abs(old[index].turn - new.turn),
            # Before "unused", or a request made twice would take the reply of a similar chat.
            lambda index: old[index].said != new.said,
            lambda index: self._uses[index] > 0,
            lambda index: old[index].body != new.body,
            distance("user"),
            distance("tool"),
            distance("system"),
            distance("result"),
        ]
        for preference in preferences:
            if len(found) == 1:
                break
            ranks = list(map(preference, found))
            best = min(ranks)
            found = [index for index, rank in zip(found, ranks, strict=True) if rank == best]
        return min(found)

    def _take(self, index: int) -> Original:
        self._uses[index] += 1
        for key in self._keys(index):
            if self._uses[index] == 1:
                del self._unused[key][index]
                self._used[key][index] = None
                self._used[key].move_to_end(index, last=False)  # a repeat is of a recent request
            if self._uses[index] == MAX_USES:
                del self._used[key][index]
        return self._originals[index]

    def _keys(self, index: int) -> list[Hashable]:
        return self._traits[index].close_keys() + self._traits[index].wide_keys()

    def _under(self, keys: Iterable[Hashable]) -> Iterator[int]:
        for key in keys:
            for shelf in self._unused, self._used:
                yield from islice(shelf.get(key, ()), SHORTLIST)

    def _sharing_rare_words(self, new: _Traits) -> list[int]:
        """Finds a reworded message among more similar ones than a shortlist holds."""
        votes: dict[int, float] = defaultdict(float)
        for word in sorted(_words(new.newest)):
            holders = self._holders.get((new.follows, word), ())
            for index in holders:
                votes[index] += 1 / len(holders)
        return sorted(votes, key=lambda index: -votes[index])[:SHORTLIST]

    @cached_property
    def _holders(self) -> dict[tuple[int, str], list[int]]:
        holders = defaultdict(list)
        for index, traits in self._traits.items():
            for word in _words(traits.newest):
                holders[traits.follows, word].append(index)
        return {key: found for key, found in holders.items() if len(found) <= SHORTLIST}


def without_retried(originals: Sequence[Original]) -> list[Original]:
    """Leaves out each error or cut stream whose request was later sent again, and answered."""
    if all(original.reply for original in originals):
        return list(originals)
    answered, kept = set(), []
    for original in reversed(originals):
        body = _Traits(original.asked, frozenset()).body
        if original.reply:
            answered.add(body)
        if original.reply or body not in answered:
            kept.append(original)
    return kept[::-1]


def _fits(new: _Traits, old: _Traits) -> bool:
    if new.form != old.form:
        return False
    if new.answers:
        return bool(new.answers & old.answers)
    ours, theirs = _words(new.newest), _words(old.newest)
    shared = len(ours & theirs)
    return ours == theirs or (shared > 0 and 2 * shared >= min(len(ours), len(theirs)))


def _last(prompt: Prompt, kinds: Sequence[str]) -> list[Piece]:
    """The last run of pieces of these kinds. A picture in it does not end it."""
    backwards = (x for x in reversed(prompt.pieces) if x.kind != "media")
    run = takewhile(lambda x: x.kind in kinds, dropwhile(lambda x: x.kind not in kinds, backwards))
    return list(run)[::-1]


def _texts(pieces: Iterable[Piece]) -> Texts:
    return tuple(piece.text for piece in pieces)


@lru_cache(maxsize=2048)
def _words(texts: Texts) -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(texts).casefold()))


@lru_cache(maxsize=256)
def _distance(ours: Texts, theirs: Texts) -> float:
    """The share of their words that only one of them has."""
    one, other = _words(ours), _words(theirs)
    shared = len(one & other)
    return 1 - shared / (len(one) + len(other) - shared) if one or other else 0
