"""The only ways in which a prompt's text gets into a result."""

from os.path import commonprefix

from tare.counting.offline import utf8

LENGTH = 80
"""The longest quote: enough to find the text, and little of a prompt that may be private."""
_BEFORE = LENGTH // 2


def opening(text: str) -> str:
    return around(text, 0)


def around(text: str, position: int) -> str:
    start = max(0, position - _BEFORE)
    end = start + LENGTH
    line = utf8(text[start:end]).decode()
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    return before + line.replace("\n", "\\n") + after


def where_they_differ(one: str, other: str) -> tuple[str, str]:
    position = len(commonprefix([one, other]))  # noqa: RUF071
    return around(one, position), around(other, position)
