"""Finding diffs and search lines in what several commands printed together."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

DIFF_START = re.compile(r"^diff --git ", re.MULTILINE)
_FILE_HEADER = re.compile(
    r"diff --git .*\n(?:(?:index|new|old|deleted|similarity|rename|copy|Binary|---|\+\+\+) .*\n)*"
)
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@.*\n")
_HUNK_LINE = re.compile(r"[ +\\-].*\n|\n")
_NO_NEWLINE = re.compile(r"(?:\\ No newline.*\n)?")
_FILE = r"[^\s:]*[./][^\s:]*|[A-Z]\w*file"
_MATCH = re.compile(rf"(?:(?P<file>{_FILE}):)?(?P<number>\d+):(?P<text>.*)")
_UNNUMBERED_MATCH = re.compile(rf"(?P<file>{_FILE}):(?P<text>.*)")
_CONTEXT = re.compile(r"(?:(?P<file>[^\s:]*[./][^\s:]*?)-)??(?P<number>\d+)-(?P<text>.*)")


class SearchLine(NamedTuple):
    file: str
    """Empty where one file was searched."""
    number: int
    """0 where the search did not ask for it."""
    matches: bool
    """False for a line of context."""
    text: str


def diffs(text: str) -> Iterator[Span]:
    """Find each diff. A hunk's header gives its length, so the text after it is never included."""
    at = 0
    while start := DIFF_START.search(text, at):
        at = start.start()
        while header := _FILE_HEADER.match(text, at):
            at = header.end()
            while hunk := _HUNK_HEADER.match(text, at):
                at = _end_of_hunk(text, hunk)
        yield start.start(), at


def _end_of_hunk(text: str, header: re.Match[str]) -> int:
    at, old, new = header.end(), int(header[1] or 1), int(header[2] or 1)
    while max(old, new) > 0 and (line := _HUNK_LINE.match(text, at)):
        at = line.end()
        if line[0].startswith((" ", "-", "\n")):
            old -= 1
        if line[0].startswith((" ", "+", "\n")):
            new -= 1
    notice = _NO_NEWLINE.match(text, at)
    return notice.end() if notice else at


def searches(text: str) -> Iterator[Span]:
    """Find each run of numbered lines.

    A search lists each file once and in order, so a break in that order begins the next search.
    """
    start = end = at = 0
    reached: dict[str, int] = {}
    last, has_match = "", False
    for raw in text.split("\n"):
        line = _numbered(raw)
        if line is None:
            goes_on = False
        elif line.file in reached:
            goes_on = line.file == last and line.number > reached[line.file]
        else:
            goes_on = bool(line.file) == bool(last)
        if raw != "--" and not (reached and goes_on):
            if has_match:
                yield start, end
            start, reached, has_match = at, {}, False
        at += len(raw) + 1
        if line:
            reached[line.file], last, end = line.number, line.file, at
            has_match |= line.matches


def search_lines(text: str) -> list[SearchLine | None]:
    """One search's lines, with None for the `--` between two groups of context."""
    raws = text.removesuffix("\n").split("\n")
    numbered = [_numbered(raw) for raw in raws]
    if sum(map(bool, numbered)) + raws.count("--") > len(raws) / 2:
        return [x for raw, x in zip(raws, numbered, strict=True) if x or raw == "--"]
    named = [x for x in map(_UNNUMBERED_MATCH.fullmatch, raws) if x]
    if len(named) == len(raws):
        return [SearchLine(x["file"], 0, True, x["text"]) for x in named]
    return [None if raw == "--" else SearchLine("", 0, True, raw) for raw in raws]


def _numbered(raw: str) -> SearchLine | None:
    found = _MATCH.fullmatch(raw) or _CONTEXT.fullmatch(raw)
    if not found or len(found["number"]) > 9:  # no file has a billion lines
        return None
    return SearchLine(found["file"] or "", int(found["number"]), found.re is _MATCH, found["text"])
