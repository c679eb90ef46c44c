"""Finding facts in replies. A fact outlives reformatting, and is never part of a longer word."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from tare.terminal import plain

Fact = tuple[str, ...]
"""The words or phrases, called atoms, that must all stand in one reply."""

_OVERLAP = 4096
"""This much of each piece is searched again with the next, so an atom may span the two."""
_SHORT_HASH, _FULL_HASH = 7, 40
"""The digits of a commit's id as git abbreviates it, and in full."""
# In JSON, a line begins after the two characters `\n`.
_WORD_START = r"(?:(?<!\w)|(?<=\\[nrt]))"


def missing(facts: Sequence[Fact], reply: Iterable[str]) -> tuple[Fact, ...]:
    """The facts that one reply, given in pieces, does not show with all of their atoms."""
    sought = {atom for fact in facts for atom in fact}
    text = ""
    for piece in reply:
        text = text[-_OVERLAP:] + plain(piece)
        sought = {atom for atom in sought if not _shows(text, atom)}
        if not sought:
            break
    return tuple(fact for fact in facts if not sought.isdisjoint(fact))


def without_echo(reply: str, command: str) -> str:
    """`reply` without the command that it repeats, which the agent knew before it asked."""
    return re.sub(rf"""(?<![^\s`'"]){re.escape(command.strip())}(?![^\s`'"])""", " ", reply)


def describe(facts: Sequence[Fact], most: int = 3) -> str:
    named = ", ".join(" with ".join(map(repr, fact)) for fact in facts[:most])
    return named + (f" and {len(facts) - most} more" if len(facts) > most else "")


def _shows(text: str, atom: str) -> bool:
    clue, pattern = _pattern(atom)
    return clue in text and pattern.search(text) is not None


@lru_cache(maxsize=4096)
def _pattern(atom: str) -> tuple[str, re.Pattern[str]]:
    """A literal that any match holds, which is far quicker to seek, and the pattern."""
    words = plain(atom).split() or [atom]
    atom = " ".join(words)
    if re.fullmatch(r"[0-9]+", atom):
        clue, pattern = atom[-3:], _number(atom)
    elif re.fullmatch(r"[0-9a-f]{7,64}", atom):
        clue, pattern = atom[:_SHORT_HASH], _hash(atom)
    else:
        clue, pattern = words[0], _phrase(words)
    return clue, re.compile(pattern, re.ASCII)


def _number(atom: str) -> str:
    """Makes a pattern by which 2669 also matches `L2669`, `2,669`, `2669ms` or a longer hash."""
    digits = re.sub(r"\B(?=(?:\d{3})+$)", ",?", atom)
    as_hash = (
        f"|{atom}[0-9a-f]{{{_FULL_HASH - len(atom)}}}"
        if _SHORT_HASH <= len(atom) < _FULL_HASH
        else ""
    )
    return rf"{_WORD_START}(?:[A-Za-z]?{digits}[A-Za-z]{{0,3}}{as_hash})(?!\w)"


def _hash(atom: str) -> str:
    """Makes a pattern by which a hash also matches a longer or a shorter form of itself."""
    start, rest = atom[:_SHORT_HASH], atom[_SHORT_HASH:]
    endings = "|".join([f"{rest}[0-9a-f]*", *(rest[:end] for end in range(len(rest)))])
    return rf"{_WORD_START}{start}(?:{endings})(?!\w)"


def _phrase(words: list[str]) -> str:
    body = r"(?u:\s)+".join(map(re.escape, words))
    if re.fullmatch(r"\d[\d\W]*\d", "".join(words), re.ASCII):  # a time or version touches letters
        return rf"(?<!\d){body}(?!\d)"
    before = _WORD_START if re.match(r"\w", words[0][0], re.ASCII) else ""
    after = r"(?!\w)" if re.match(r"\w", words[-1][-1], re.ASCII) else ""
    return before + body + after
