"""The most that an optional tool could take off a result, however well the agent used it."""

import re
from collections.abc import Iterator
from functools import cached_property

from tare.conversation import Kind, ToolUse
from tare.conversation.families import CODE_READERS, classify
from tare.judging.needs import ResultPlace, strings_in
from tare.judging.texts import StretchText

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
_EDIT_KEYS = ("old_string", "old_str", "oldText", "oldString", "content", "new_source")
_PATCHED = re.compile(r"^\*\*\* Update File: (.+)", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w./@+-])[\w./@+-]+\.[A-Za-z]\w{0,9}(?![\w./@+-])")
_GIT_READERS = re.compile(r"\bgit (grep|ls-files)\b")


class RemovableShares:
    """Says how much of each result in a stretch an optional tool could remove at best."""

    def __init__(self, text: StretchText) -> None:
        self._text = text

    def removable(self, role: str, place: ResultPlace) -> float:
        """Gives that share of one result. No tool can replace a file that is then edited."""
        part = self._text.part(place)
        if not part.use:
            return 1.0
        if part.source.kind is Kind.SHELL and not _reads_code(part.use.command):
            return 0.0 if role == "graph" else 1.0
        at, _ = place
        left = 1 - self._edited_share(part.use, at)
        # A graph holds names and links, and no code. A sandbox's filter could print the quotation.
        if left and role == "graph" and self._is_only_source(place):
            return 0.0
        return left

    def _edited_share(self, use: ToolUse, at: int) -> float:
        """Gives the share of the call's files that were edited later, taking them as equal."""
        named = {*_paths(use), *_FILE_NAME.findall(use.command)}
        later = [f"/{path}" for when, path in self._edits if when >= at]
        edited = sum(any(_same_file(name, path) for path in later) for name in named)
        return edited / len(named) if named else 0.0

    def _is_only_source(self, place: ResultPlace) -> bool:
        """Whether only this result held a needed quotation, which is any snippet but a name."""
        needs = self._text.needs.get(place, ())
        return any(len(x.suppliers) == 1 and not isinstance(x.snippet, str) for x in needs)

    @cached_property
    def _edits(self) -> list[tuple[int, str]]:
        """Each edited file, with the request whose reply edited it last."""
        last = {
            path: at
            for at, request in enumerate(self._text.requests)
            for part in request.reply
            if part.use
            for path in _edited(part.use)
        }
        return [(at, path) for path, at in last.items()]


def _reads_code(command: str) -> bool:
    _, programs = classify(command)
    return bool(programs & CODE_READERS or _GIT_READERS.search(command))


def _paths(use: ToolUse) -> list[str]:
    return [path for key in _PATH_KEYS if isinstance(path := use.arguments.get(key), str) and path]


def _edited(use: ToolUse) -> Iterator[str]:
    for key, text in strings_in(use.arguments):
        if key in _EDIT_KEYS:
            yield from _paths(use)
        elif "*** Update File: " in text:
            yield from _PATCHED.findall(text)


def _same_file(name: str, edited: str) -> bool:
    """Compares two paths, of which either may be relative to a folder that is not recorded."""
    named = f"/{name.removeprefix('./')}".replace("\\", "/")
    edited = edited.replace("\\", "/")
    return named.endswith(edited) or edited.endswith(named)
