"""The tokenizers that estimate, on this machine."""

import sys

from tare.errors import InputError

CLAUDE_GENERATION = "4.8"


def utf8(text: str) -> bytes:
    """Encode `text`, with `?` for each lone surrogate, which tokenizers and providers reject."""
    return text.encode(errors="replace")


class O200k:
    name = "o200k"
    source = "estimated"

    def count(self, text: str) -> int:
        import toktok

        return int(toktok.batch_count([utf8(text).decode()], "o200k_base")[0])


class BytesOverFour:
    name = "bytes/4"
    source = "estimated"

    def count(self, text: str) -> int:
        return (len(utf8(text)) + 3) // 4


class Claude:
    """ctok's unofficial reconstruction of Claude's tokenizer."""

    source = "estimated"

    def __init__(self, generation: str = CLAUDE_GENERATION) -> None:
        self.name = "claude" if generation == CLAUDE_GENERATION else f"claude:{generation}"
        self._generation = generation
        try:
            from ctok import token_count
        except ImportError as error:
            raise InputError(_how_to_install()) from error
        self._token_count = token_count
        try:
            # ctok counts a whole message. "a" is one token in every generation.
            self._frame = token_count("a", generation) - 1
        except NotImplementedError as error:
            raise InputError(
                f"unknown Claude generation {generation!r}; give a number, as in claude:4.5"
            ) from error

    def count(self, text: str) -> int:
        if not text:
            return 0
        return int(self._token_count(utf8(text).decode(), self._generation) - self._frame)


def _how_to_install() -> str:
    major, minor = sys.version_info[:2]
    advice = "install tare with its `claude` extra (agent-tare[claude])"
    if (major, minor) < (3, 12):
        return (
            f"the claude tokenizer needs Python 3.12 or later, and this is {major}.{minor}; "
            f"{advice} on a newer Python"
        )
    return f"the claude tokenizer needs the ctok package; {advice}"
