"""What the agent needed from each tool result, judged by what it wrote next.

A snippet is a name, three words of code or data in a row, or the old text of an edit. It is needed
when the agent writes it, and only tool results had supplied it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from tare.conversation import Part, Request
from tare.evidence.reach import RESULTS

ResultPlace = tuple[int, int]
"""Where a result is in a stretch: the index of its request, and its own among the parts."""


class OldText(NamedTuple):
    """The text that an edit replaces, which the agent must quote exactly."""

    text: str


Snippet = str | tuple[str, str, str] | OldText

_WORD = re.compile(r"\w{4,}")
_NAMELIKE = re.compile(r"[_\d]|.[A-Z]")
_NOT_PROSE = re.compile(r"[^\w,.'\u2019]|[_\d]")
_READ_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
_LINE_NUMBER = re.compile(r"\n(?: *\d+[→\t:-]|([^\s:]++):\d+:)")
_OLD_TEXT_KEYS = ("old_string", "old_str", "oldText")
_HUNK = re.compile(r"(?:^[ +-].*\n)+", re.MULTILINE)
_PATCH_IN_A_SCRIPT = "*** Begin Patch\\n"
"""Codex's scripts hold a patch as a JavaScript string, with its line ends escaped."""
_ESCAPE = re.compile(r"\\(.)")


class Need(NamedTuple):
    """A snippet that the agent wrote, and that it can have had only from tool results."""

    snippet: Snippet
    request: int
    """The index of the request whose reply first wrote it."""
    suppliers: Sequence[ResultPlace]
    """The results that held it, the oldest first."""


class ShortenedResult:
    """What a saver left of a result."""

    def __init__(self, text: str) -> None:
        self._text = f"{text}\n{_without_line_numbers(text)}"

    @cached_property
    def _snippets(self) -> set[Snippet]:
        return set(_candidates(self._text))

    def holds(self, snippet: Snippet) -> bool:
        return (
            snippet.text in self._text
            if isinstance(snippet, OldText)
            else snippet in self._snippets
        )


def is_missed(need: Need, shortened_at: Callable[[ResultPlace], ShortenedResult | None]) -> bool:
    """Whether every result that held the snippet has lost it.

    `shortened_at` gives None for a result that is still whole.
    """
    lefts = map(shortened_at, reversed(need.suppliers))
    return not any(left is None or left.holds(need.snippet) for left in lefts)


def is_tested(need: Need, shortened_at: Callable[[ResultPlace], ShortenedResult | None]) -> bool:
    """Whether this need tests a cut of its latest supplier: emptying that would lose it."""
    return is_missed(need._replace(suppliers=need.suppliers[:-1]), shortened_at)


def needs_of(stretch: Sequence[Request]) -> Iterator[Need]:
    """Finds the needs of requests that share one context, with no compaction among them."""
    written = [list(chain.from_iterable(map(_writings, x.reply))) for x in stretch]
    snippets = [{*chain.from_iterable(map(_candidates_by_line, texts))} for texts in written]
    # Only what will be written is looked for, which keeps the long results out of Python's loops.
    sought = set[Snippet]().union(*snippets)
    suppliers: defaultdict[Snippet, list[ResultPlace]] = defaultdict(list)
    results: dict[ResultPlace, str] = {}
    told: list[str] = []
    for at, request in enumerate(stretch):
        for position, part in enumerate(request.added):
            text = _without_line_numbers(part.text or "")
            if part.source.kind in RESULTS:
                results[at, position] = text
                for snippet in sought.intersection(_candidates(text)):
                    suppliers[snippet].append((at, position))
            else:
                told.append(text)
                sought.difference_update(_candidates(text))
        for snippet in snippets[at] & sought & suppliers.keys():
            if _is_snippet(snippet):
                yield Need(snippet, at, suppliers[snippet])
        sought -= snippets[at]
        for old in (old for x in request.reply if x.use for old in _old_texts(x.use.arguments)):
            holders = [place for place, text in results.items() if old in text]
            if holders and old.strip() and not any(old in text for text in told):
                yield Need(OldText(old), at, holders)
        told += written[at]


def as_on_disk(read: str) -> str:
    """Takes the host's line numbers off a file that was read."""
    return _READ_NUMBER.sub("", read)


def _without_line_numbers(text: str) -> str:
    return _LINE_NUMBER.sub(lambda found: f"\n{found[1]}\n" if found[1] else "\n", f"\n{text}")


def _candidates(text: str) -> Iterable[Snippet]:
    words = text.split()
    return chain(_WORD.findall(text), zip(words, words[1:], words[2:], strict=False))


def _candidates_by_line(text: str) -> Iterable[Snippet]:
    """Words on different lines are not in a row: a saver may put a prefix between them."""
    return chain.from_iterable(map(_candidates, text.splitlines()))


def _is_snippet(snippet: Snippet) -> bool:
    return bool(
        _NAMELIKE.search(snippet)
        if isinstance(snippet, str)
        else _NOT_PROSE.search("".join(snippet))
    )


def _writings(part: Part) -> Iterator[str]:
    return (text for _, text in strings_in(part.use.arguments if part.use else part.text))


def _old_texts(arguments: object) -> Iterator[str]:
    for key, text in strings_in(arguments):
        if key in _OLD_TEXT_KEYS:
            yield text
        elif "*** Update File:" in text:
            for hunk in _HUNK.findall(text):
                yield "\n".join(line[1:] for line in hunk[:-1].split("\n") if line[0] != "+")


def strings_in(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Yields every string within a call's arguments, with the key that it stands under."""
    if isinstance(value, str):
        yield key, _unescaped(value) if _PATCH_IN_A_SCRIPT in value else value
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from strings_in(member, name)
    elif isinstance(value, list):
        for member in value:
            yield from strings_in(member, key)


def _unescaped(script: str) -> str:
    return _ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), script)
