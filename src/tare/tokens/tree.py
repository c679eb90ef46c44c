"""A fingerprint of the tree that an arm ran on, the same wherever that tree stands."""

import hashlib
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tare.errors import InputError
from tare.git import Git


@dataclass(frozen=True)
class Tree:
    fingerprint: str
    """A hash of the commit, the index, and the files below."""
    files: Mapping[str, bytes]
    """A hash of each file that differs from the index and is not ignored."""

    def require_same(self, later: "Tree") -> None:
        if later.fingerprint == self.fingerprint:
            return
        names = sorted({name for name, _ in self.files.items() ^ later.files.items()})
        changed = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
        raise InputError(
            f"the repository changed during the run ({changed or 'its commit or its index'}), so "
            "the arms cannot be compared; have git ignore any file that a scenario writes"
        )


def read_tree(git: Git) -> Tree:
    changed = git.must("ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", ":/")
    files = {name: _content(git.folder / name) for name in changed.split("\0") if name}
    commit = git.must("rev-parse", "--show-prefix", "--revs-only", "HEAD")
    index = git.must("ls-files", "-z", "--stage", "--", ":/")
    state = os.fsencode(f"{commit}\n\0{index}\0{changed}\0") + b"\0".join(files.values())
    return Tree(hashlib.sha256(state).hexdigest()[:16], files)


def _content(path: Path) -> bytes:
    with suppress(OSError):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return os.fsencode(path.readlink())
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return b""
