"""The cache: folders that are built under a file lock and count only once complete."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from tare.errors import SetupError, TareError
from tare.locations import cache_folder
from tare.terminal import Progress, quiet

_SEAL = ".tare-complete"
"""The file that a finished build writes last. It lists every other file, with its size."""
_PARTS = ("environments", "downloads")


def downloads(installer: str) -> Path:
    return cache_folder() / "downloads" / installer


def location(name: str, key: bytes) -> Path:
    return cache_folder() / "environments" / f"{name}-{hashlib.sha256(key).hexdigest()[:12]}"


def is_complete(root: Path) -> bool:
    """Whether the build finished, and every file that it made is still there at its size."""
    try:
        entries = (root / _SEAL).read_bytes().split(b"\0")
        prefix = os.fsencode(root) + b"/"
        return entries.pop() == b"end" and all(
            os.lstat(prefix + name).st_size == int(size)
            for size, _, name in (entry.partition(b" ") for entry in entries)
        )
    except (OSError, ValueError):
        return False


def cached(
    name: str, key: bytes, build: Callable[[Path], None], progress: Progress = quiet
) -> Path:
    """The folder that `build` fills, built now if it is missing, unfinished or damaged.

    Treat it as read-only: a file that changes size counts as damage.
    """
    root = location(name, key)
    if is_complete(root):
        return root
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{root}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress(f"waiting for another run, which is setting up {name}")
            lock.acquire()
        try:
            if not is_complete(root):
                _rebuild(name, root, build, progress)
        finally:
            lock.release()
    except OSError as error:
        raise SetupError(f"cannot set up {name} in {root.parent}: {error.strerror}") from error
    return root


def _rebuild(name: str, root: Path, build: Callable[[Path], None], progress: Progress) -> None:
    progress(f"repairing {name}, which is damaged" if root.exists() else f"setting up {name}")
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    try:
        build(root)
        _seal(root)
    except BaseException as error:
        shutil.rmtree(root, ignore_errors=True)
        if isinstance(error, SetupError):
            raise SetupError(
                f"{name} is not set up, and setting it up, which needs the network, failed: {error}"
            ) from error
        raise


def file_sizes(root: Path) -> Iterator[tuple[Path, int]]:
    """Each file below `root`, with its size. Bytecode is left out, since Python rewrites it."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for path in (Path(folder, name) for name in names):
            yield path, path.lstat().st_size


def _seal(root: Path) -> None:
    entries = [b"%d %s" % (size, os.fsencode(x.relative_to(root))) for x, size in file_sizes(root)]
    (root / _SEAL).write_bytes(b"\0".join([*entries, b"end"]))


def cache_size() -> int:
    """The cache's bytes on disk, counting a hard-linked file once."""
    sizes = {}
    for part in _PARTS:
        for folder, _, names in os.walk(cache_folder() / part):
            for name in names:
                status = os.lstat(f"{folder}/{name}")
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def clear_cache() -> None:
    """Remove only what tare put there: TARE_CACHE_DIR may name a folder that holds more."""
    for path in (cache_folder() / "environments").glob("*.lock"):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout as error:
            raise TareError("another run is setting up an environment; try again later") from error
    for part in _PARTS:
        if (cache_folder() / part).exists():
            shutil.rmtree(cache_folder() / part)
