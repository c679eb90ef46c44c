"""Finding a copy of a commit's fix among the files that an agent could read."""

import os
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from tare.trial.tasks.commits import Commit

_SYSTEM_PACKAGES = ("lib/python3*/*-packages", "local/lib/python3*/*-packages")
_SYSTEM_MODULES = ("lib/node_modules", "local/lib/node_modules")
_TELLING_LINE = 12
"""A shorter line, such as `return None`, is in any program."""
_TELLING_SHARE = 0.5
"""Later commits may have changed some of the fix's lines, so a copy need not hold them all."""

Reader = Callable[[], bytes]


def system_folders() -> list[Path]:
    """The packages under /usr, which the sandbox shows."""
    return [
        x for pattern in (*_SYSTEM_PACKAGES, *_SYSTEM_MODULES) for x in Path("/usr").glob(pattern)
    ]


class InstalledFiles:
    """Finds readable files by their stem, so that a build's `a.js` is found for `a.ts`."""

    def __init__(self, roots: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[tuple[str, Reader]]] = defaultdict(list)
        for root in roots:
            for file in _files(root):
                for name, read in _contents(file):
                    self._by_stem[_stem(name)].append((name, read))

    def copy_of(self, commit: Commit) -> str | None:
        """A file that holds what the commit wrote in a file of the same name."""
        for path in commit.sources:
            if not (namesakes := self._by_stem.get(_stem(path))):
                continue
            old = set(map(str.strip, commit.text_before(path).splitlines()))
            new = set(commit.changed_lines(path).added) - old
            old, new = _telling(old), _telling(new) or new - {""}
            for name, read in namesakes:
                with suppress(OSError, zipfile.BadZipFile, tarfile.TarError):
                    lines = set(map(str.strip, read().decode(errors="replace").splitlines()))
                    # The old lines tell a copy from another project's file with one equal import.
                    if new and _holds(lines, new) and _holds(lines, old | new):
                        return name
        return None


def _telling(lines: set[str]) -> set[str]:
    return {line for line in lines if len(line) >= _TELLING_LINE}


def _holds(lines: set[str], wanted: set[str]) -> bool:
    return len(lines & wanted) >= _TELLING_SHARE * len(wanted)


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def _files(root: Path) -> Iterator[Path]:
    """The files below `root`. Links are skipped: one into the checkout leads to the task's code."""
    walked = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    if not root.is_symlink():
        yield from (x for x in ([root] if root.is_file() else walked) if not x.is_symlink())


def _contents(file: Path) -> Iterator[tuple[str, Reader]]:
    """The file itself, and the members of a built package."""
    yield str(file), file.read_bytes
    with suppress(OSError, EOFError, zipfile.BadZipFile, tarfile.TarError):
        if file.name.endswith((".whl", ".egg", ".zip")):
            with zipfile.ZipFile(file) as package:
                yield from ((f"{file}/{x}", partial(_unzip, file, x)) for x in package.namelist())
        elif file.name.endswith((".tar.gz", ".tgz")):
            with tarfile.open(file) as archive:
                yield from ((f"{file}/{x}", partial(_untar, file, x)) for x in archive.getnames())


def _unzip(file: Path, member: str) -> bytes:
    with zipfile.ZipFile(file) as package:
        return package.read(member)


def _untar(file: Path, member: str) -> bytes:
    with tarfile.open(file) as archive:
        content = archive.extractfile(member) if archive.getmember(member).isfile() else None
        return content.read() if content else b""
