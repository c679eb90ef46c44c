"""What a host's own words around a command's output say of that command."""

import re

from tare.conversation import Part

_STATUS = re.compile(
    r'^(?:Exit code:? |Process exited with code |\{[^\n]*?"exit_code": ?)(\d{1,3})\b', re.MULTILINE
)
_HEADER_CHARACTERS = 300
"""A host states the exit code this near the start. Later, it is the command's own text."""
_CUT = re.compile(
    r"<persisted-output>|\d+ (?:characters|chars|lines|tokens) truncated|\[\.\.\. omitted \d+ of"
)


def exit_code_of(result: Part) -> int | None:
    """Reads the exit code from the host's words: 0 if it added none, None if they do not say."""
    text = result.text or ""
    if text.startswith(result.output or text):
        return 0
    stated = _STATUS.search(text, 0, _HEADER_CHARACTERS)
    return int(stated[1]) if stated else None


def was_cut_by_host(result: Part) -> bool:
    return _CUT.search(result.text or "") is not None
