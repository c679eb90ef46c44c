"""Spotting definitions by the shapes that most languages share. It need not find them all."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_MODIFIERS = r"abstract|async|data|default|export|final|local|private|pub|public|static|typedef"
_KEYWORDS = r"class|def|enum|fn|fun|func|function|interface|proc|struct|sub|trait"
_NAME = r"(?P<name>[A-Za-z_]\w{4,59})"
_SHAPES = (
    # A keyword and a name, then no further word unless it names a parent: not a sentence.
    re.compile(
        rf"\s*(?:(?:{_MODIFIERS})\s+)*(?P<phrase>(?:{_KEYWORDS}) {_NAME})"
        r"\s*(?:[({:<\[]|$|\b(?:extends|implements)\b)"
    ),
    # A C function: in the first column, after its type, and no declaration.
    re.compile(rf"(?:[A-Za-z_]\w*[ *]+){{1,6}}(?P<phrase>{_NAME} ?\()[^;]*$"),
)


@dataclass(frozen=True)
class Definition:
    name: str
    phrase: str
    """What an agent would search for, such as `class Parser`."""
    path: str
    line: int


def definitions(sources: Mapping[str, list[str]]) -> list[Definition]:
    """Finds the names that are defined just once, and so make an unambiguous question."""
    found = [definition for path in sources for definition in _in_file(path, sources[path])]
    times = Counter(definition.name for definition in found)
    return [definition for definition in found if times[definition.name] == 1]


def _in_file(path: str, lines: list[str]) -> Iterator[Definition]:
    shapes = _SHAPES if path.endswith((".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")) else _SHAPES[:1]
    for number, line in enumerate(lines, 1):
        if match := next(filter(None, (shape.match(line) for shape in shapes)), None):
            yield Definition(match["name"], match["phrase"], path, number)
