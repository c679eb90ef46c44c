"""Finding the files that may be transcripts."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tare.errors import InputError
from tare.histories.agents import AGENTS
from tare.histories.readers.file import cause_of
from tare.histories.transcript import WHOLE_FILE, Skipped

_HISTORY = re.compile(r"\.((jsonl?|ndjson)(\.gz|\.zst)?|db|sqlite3?|tare)\Z", re.I)
"""The endings of the files that are opened in a folder. A file that is named may have any."""


class Found(NamedTuple):
    """The files that may be histories, and the places that could not be searched."""

    sizes: dict[str, int]
    """The bytes in each file, by path."""
    skipped: list[Skipped]


def usual_folders() -> list[Path]:
    return [folder for agent in AGENTS.values() for folder in agent.folders()]


def usual_places() -> list[Path]:
    """The files and folders that hold the agents' histories on this machine."""
    return [
        place
        for agent in AGENTS.values()
        for folder in agent.folders()
        if os.path.isdir(folder)  # noqa: PTH112 (pathlib's raises where it may not look)
        for place in _matches(folder, agent.patterns)
    ]


def _matches(folder: Path, patterns: Sequence[str]) -> list[Path]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.exists())
    return sorted(found) if patterns else [folder]


def is_companion(path: str) -> bool:
    """Whether some agent keeps such a file beside its histories."""
    return any(Path(path).match(x) for agent in AGENTS.values() for x in agent.companions)


def find(paths: Sequence[Path]) -> Found:
    """Lists each named file and each likely one in a named folder, once however it is reached."""
    found = Found({}, [])
    seen: set[tuple[int, int]] = set()
    for path in paths:
        try:
            if not (path.is_dir() or stat.S_ISREG(path.stat().st_mode)):
                raise InputError(f"{path}: neither a file nor a folder; save it as a file first")
        except OSError as error:
            raise InputError(
                f"{path}: {error.strerror}; name a transcript, a recording or a folder"
            ) from error
        found.sizes.update(_walk(path, seen, found.skipped))
    return found


def _walk(
    root: Path, seen: set[tuple[int, int]], skipped: list[Skipped]
) -> Iterator[tuple[str, int]]:
    stack: list[Path | os.DirEntry[str]] = [root]
    while stack:
        entry = stack.pop()
        try:
            is_folder = entry.is_dir()
            if not is_folder or entry.is_symlink():  # only a link can lead in a circle
                status = entry.stat()
                if (identity := (status.st_dev, status.st_ino)) in seen:
                    continue
                seen.add(identity)
                if stat.S_ISREG(status.st_mode):
                    yield os.fspath(entry), status.st_size
            if is_folder:
                with os.scandir(entry) as entries:
                    wanted = [x for x in entries if _wanted(x)]
                stack.extend(sorted(wanted, key=os.fspath, reverse=True))
        except OSError as error:
            skipped.append(Skipped(1, os.fspath(entry), WHOLE_FILE, cause_of(error)))


def _wanted(entry: os.DirEntry[str]) -> bool:
    return bool(_HISTORY.search(entry.name)) or entry.is_dir()
