"""Which recorded reply answers a request, though its prompt may have changed.

Among the candidates, the order of preference is: an identical request; one that follows the same
earlier reply; the nearest in number of turns; identical user messages; the most similar user
messages, tools, system prompt and tool results; and then the first recorded.
"""

import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import dropwhile, islice, takewhile
from typing import Literal

from tare.gateway import Piece, Prompt
from tare.gateway.apis.forms import BY_MODEL, PieceKind
from tare.replay.steps import AskedRequest, OriginalExchange, Step, content

MAX_USES = 10
"""How often one reply is given to a repeated request. It stops an app that would ask for ever."""
SHORTLIST = 32
"""The most candidates that one look-up gives, so that a match costs the same in any recording."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")

Texts = tuple[str, ...]
Miss = Literal["unknown", "taken", "exhausted"]
"""Why a request got no reply: none fits, another request has it, or it was given too often."""


class _MatchKeys:
    """The features of a request by which it is matched with a recorded one."""

    def __init__(self, asked: AskedRequest, issued: frozenset[str]) -> None:
        prompt = self.prompt = asked.prompt
        self.form = asked.form
        self.answers = issued & {x.call_id for x in prompt.news if x.kind == "result"}
        last_reply = [content(x) for x in _last(prompt, BY_MODEL) if x.kind != "thinking"]
        self.follows = hash((prompt.previous_id, self.answers, *last_reply))
        self.turn = prompt.turn
        self.newest = _texts(_last(prompt, ("user",)))
        self.said = hash(_texts(prompt.of("user", "media")))
        options = (
            prompt.model,
            asked.path,
            prompt.max_output,
            prompt.tier,
            frozenset(prompt.unweighed),
        )
        pieces = [(content(x), x.unweighed) for x in prompt.pieces]
        self.body = hash((self.form, self.follows, options, *pieces))

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its newest message."""
        return _words(self.newest)

    @property
    def chat(self) -> Hashable:
        """A key that is equal for requests at the same place in one chat, whatever their
        instructions.
        """
        return self.form, self.follows, self.turn, self.said

    def wide_keys(self) -> list[Hashable]:
        """The keys under which to look for similar requests, from the narrowest to the widest."""
        form, follows, turn = self.form, ("follows", self.follows), ("turn", self.turn)
        keys: list[Hashable] = [(form, follows, turn), (form, follows)]
        keys += [(form, "answers", call) for call in self.answers]
        return [*keys, (form, self.newest, turn), (form, self.newest), (form, turn), form]


class Matcher:
    """Gives out recorded replies to one process.

    A reply is given again only to a request equal to the one that first took it. Otherwise a new
    call could borrow a similar one's reply, and be charged for that reply in place of its own.
    """

    def __init__(self, originals: Sequence[OriginalExchange]) -> None:
        calls = (call for x in originals if x.reply for call in x.reply.calls)
        self._issued = frozenset(call.id for call in calls if call.id)
        self._originals = {x.position: x for x in originals}
        self._traits = {x.position: _MatchKeys(x.asked, self._issued) for x in originals}
        self._uses: Counter[int] = Counter()
        self._taken_by: dict[int, int] = {}
        """For each request's body, the reply that it first got."""
        self._unused: dict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index in self._traits:
            for key in self._keys(index):
                self._unused[key][index] = None

    def match(
        self, asked: AskedRequest, holds: Callable[[Step], bool] | None = None
    ) -> OriginalExchange | None:
        """Take the recorded exchange that best fits a request, if any does.

        One that `holds` rejects stays free for another request.
        """
        new = _MatchKeys(asked, self._issued)
        if (index := self._choose(new)) is None:
            return None
        if holds and not holds(Step(asked, self._originals[index])):
            return None
        self._uses[index] += 1
        self._taken_by.setdefault(new.body, index)
        if self._uses[index] == 1:
            for key in self._keys(index):
                del self._unused[key][index]
        return self._originals[index]

    def why_none(self, asked: AskedRequest) -> Miss:
        new = _MatchKeys(asked, self._issued)
        if new.body in self._taken_by:
            return "exhausted"
        recent = islice(reversed(self._uses), SHORTLIST**2)
        return "taken" if self._fitting(new, recent) else "unknown"

    def _choose(self, new: _MatchKeys) -> int | None:
        if same := self._unused.get(new.body):
            return next(iter(same))
        if (taken := self._taken_by.get(new.body)) is not None:
            # A repeat gets the next reply if the recording asked again too. It never gets that of
            # a similar chat.
            if found := self._fitting(new, self._under([self._traits[taken].chat])):
                return self._best(new, found)
            return taken if self._uses[taken] < MAX_USES else None
        found = self._fitting(new, self._under([new.chat])) or self._fitting(
            new, [*self._under(new.wide_keys()), *self._sharing_rare_words(new)]
        )
        return self._best(new, found) if found else None

    def _fitting(self, new: _MatchKeys, indexes: Iterable[int]) -> list[int]:
        return [index for index in set(indexes) if _fits(new, self._traits[index])]

    def _best(self, new: _MatchKeys, found: list[int]) -> int:
        """Choose among fitting exchanges. Each preference only breaks the ties of those
        before it.
        """
        old = self._traits

        def distance(kind: PieceKind) -> Callable[[int], float]:
            texts = _texts(new.prompt.of(kind))
            return lambda index: _distance(texts, _texts(old[index].prompt.of(kind)))

        preferences: list[Callable[[int], float]] = [
            lambda index: old[index].follows != new.follows,
            lambda index: abs(old[index].turn - new.turn),
            lambda index: old[index].said != new.said,
            lambda index: _unshared(old[index].words, new.words),
            distance("user"),
            distance("tool"),
            distance("system"),
            distance("result"),
            lambda index: old[index].prompt.model != new.prompt.model,
            lambda index: len({*old[index].prompt.unweighed} ^ {*new.prompt.unweighed}),
        ]
        for preference in preferences:
            if len(found) == 1:
                break
            ranks = list(map(preference, found))
            best = min(ranks)
            found = [index for index, rank in zip(found, ranks, strict=True) if rank == best]
        return min(found)

    def _keys(self, index: int) -> list[Hashable]:
        traits = self._traits[index]
        return [traits.body, traits.chat, *traits.wide_keys()]

    def _under(self, keys: Iterable[Hashable]) -> Iterator[int]:
        for key in keys:
            yield from islice(self._unused.get(key, ()), SHORTLIST)

    def _sharing_rare_words(self, new: _MatchKeys) -> list[int]:
        """Finds a reworded message among more similar ones than a shortlist holds."""
        votes: dict[int, float] = defaultdict(float)
        for word in sorted(new.words):
            holders = self._holders.get((new.follows, word), ())
            for index in holders:
                if not self._uses[index]:
                    votes[index] += 1 / len(holders)
        return sorted(votes, key=lambda index: -votes[index])[:SHORTLIST]

    @cached_property
    def _holders(self) -> dict[tuple[int, str], list[int]]:
        holders = defaultdict(list)
        for index, traits in self._traits.items():
            for word in traits.words:
                holders[traits.follows, word].append(index)
        return {key: found for key, found in holders.items() if len(found) <= SHORTLIST}


def without_retried(originals: Sequence[OriginalExchange]) -> list[OriginalExchange]:
    """Leaves out each error or cut stream whose request was later sent again, and answered."""
    if all(original.reply for original in originals):
        return list(originals)
    answered, kept = set(), []
    for original in reversed(originals):
        body = _MatchKeys(original.asked, frozenset()).body
        if original.reply:
            answered.add(body)
        if original.reply or body not in answered:
            kept.append(original)
    return kept[::-1]


def _fits(new: _MatchKeys, old: _MatchKeys) -> bool:
    """Whether a recorded reply may answer a request: by the calls it answers, or half
    of its words.
    """
    if new.form != old.form:
        return False
    if new.answers:
        return bool(new.answers & old.answers)
    ours, theirs = new.words, old.words
    shared = len(ours & theirs)
    return ours == theirs or (shared > 0 and 2 * shared >= min(len(ours), len(theirs)))


def _last(prompt: Prompt, kinds: Sequence[str]) -> list[Piece]:
    """The last run of pieces of these kinds. A picture in it does not end it."""
    backwards = (x for x in reversed(prompt.pieces) if x.kind != "media")
    run = takewhile(lambda x: x.kind in kinds, dropwhile(lambda x: x.kind not in kinds, backwards))
    return list(run)[::-1]


def keeps_the_words(new: Prompt, old: Prompt) -> bool:
    """Whether the user's messages were at most added to. One word can make another question."""
    return _words(_texts(old.of("user"))) <= _words(_texts(new.of("user")))


def _texts(pieces: Iterable[Piece]) -> Texts:
    return tuple(piece.text for piece in pieces)


@lru_cache(maxsize=2048)
def _words(texts: Texts) -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(texts).casefold()))


@lru_cache(maxsize=256)
def _distance(ours: Texts, theirs: Texts) -> float:
    return _unshared(_words(ours), _words(theirs))


def _unshared(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of their words that only one of them has."""
    shared = len(one & other)
    return 1 - shared / (len(one) + len(other) - shared) if one or other else 0
