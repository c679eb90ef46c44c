"""Result files: their common header, and writing that never loses an earlier one."""

import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from shlex import quote
from typing import Any, Self, TypeVar

import msgspec

from tare.errors import InputError, TareError
from tare.inputs import MIB, convert, read_text
from tare.terminal import Lasting, Progress, quiet

SCHEMA_VERSION = 1
MAX_RESULT_BYTES = 256 * MIB


class Platform(msgspec.Struct, frozen=True):
    name: str
    """Such as `linux-x64` or `darwin-arm64`."""
    release: str = ""
    cpu: str = ""
    cores: int = 0
    memory_gib: float = 0.0

    def __str__(self) -> str:
        return f"{self.name}, {self.cpu}, {self.cores} cores, {self.memory_gib:g} GiB"


@cache
def this_platform() -> Platform:
    machine = platform.machine().lower()
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(machine, machine)
    return Platform(
        name=f"{sys.platform}-{machine}",
        release=platform.release(),
        cpu=_cpu_model() or platform.processor() or machine,
        cores=os.cpu_count() or 1,
        memory_gib=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30, 1),
    )


def _cpu_model() -> str | None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((x.partition(":")[2].strip() for x in lines if x.startswith("model name")), None)


@cache
def _version() -> str:
    from importlib.metadata import version  # slow to import

    return version("agent-tare")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class ResultFile(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    """The header of every result. A subclass names its kind with `tag=`."""

    schema_version: int = SCHEMA_VERSION
    created: str = msgspec.field(default_factory=_now)
    platform: Platform = msgspec.field(default_factory=this_platform)
    tare_version: str = msgspec.field(default_factory=_version)


R = TypeVar("R", bound=ResultFile)


def to_json(value: object) -> str:
    try:
        data = msgspec.json.encode(value, order="sorted")
    except UnicodeEncodeError:  # half an emoji, or a file's name that is not UTF-8
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        return to_json(json.loads(re.sub(r"[\ud800-\udfff]", "\ufffd", text)))
    return msgspec.json.format(data, indent=1).decode() + "\n"


def read_document(path: Path) -> dict[str, Any]:
    """A result file of any kind, checked only for its header."""
    try:
        document = msgspec.json.decode(read_text(path, MAX_RESULT_BYTES))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a result file: {error}") from error
    header = document if isinstance(document, dict) else {}
    found = header.get("schema_version")
    if not isinstance(header.get("kind"), str) or not isinstance(found, int):
        raise InputError(
            f"{path}: not a result file: it needs a `kind` and a whole-number `schema_version`"
        )
    if found > SCHEMA_VERSION:
        raise InputError(
            f"{path}: written by a newer tare (schema_version {found}; "
            f"this one reads up to {SCHEMA_VERSION}); upgrade tare"
        )
    return header


def read_result(path: Path, kind: type[R]) -> R:
    document = read_document(path)
    wanted = kind.__struct_config__.tag
    if document["kind"] != wanted:
        raise InputError(f"{path}: holds a {document['kind']!r} result, not a {wanted!r} one")
    return convert(document, kind, str(path))


def new_run_folder(job: str, parent: Path = Path()) -> Path:
    """A new timestamped folder under `.tare/`, which ignores itself in git."""
    root = parent / ".tare"
    try:
        root.mkdir(exist_ok=True)
        (root / ".gitignore").write_text("*\n")
        stamp = f"{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in range(1, 1000):
            folder = root / (f"{stamp}-{job}" + (f"-{attempt}" if attempt > 1 else ""))
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            return folder
    except OSError as error:
        raise InputError(f"cannot write to {root}: {error.strerror}; use --out") from error
    raise TareError(f"{root}: too many runs began in one second")


def check_writable(path: Path) -> None:
    """Refuse, before a long run, a file that could not be written after it."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file")
    if _is_device(path):
        return
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{path}: cannot write in {nearest}")


def write_file(path: Path, text: str, *, keep_previous: bool = True) -> None:
    """Replace `path` atomically, keeping what it held in `history/` beside it."""
    try:
        if _is_device(path):
            path.write_text(text, encoding="utf-8")
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tare-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if keep_previous and path.exists():
                _archive(path)
            draft.replace(path)
    except OSError as error:
        raise TareError(f"cannot write {path}: {error.strerror}") from error


def _is_device(path: Path) -> bool:
    """/dev/stdout and the like are written to, never replaced."""
    return path.absolute().parent in (Path("/dev"), Path("/dev/fd")) or path.is_fifo()


def _archive(path: Path) -> None:
    history = path.parent / "history"
    history.mkdir(exist_ok=True)
    stamp = f"{datetime.fromtimestamp(path.stat().st_mtime):%Y%m%d-%H%M%S}"
    handle, kept = tempfile.mkstemp(path.suffix, f"{path.stem}-{stamp}-", history)
    os.close(handle)
    path.replace(kept)


def copy_templates(sources: Mapping[Path, Path]) -> None:
    """Write each new file from its template, or none if one exists already."""
    for file in sources:
        if os.path.lexists(file):
            raise InputError(f"{file}: already exists; name a new file")
        check_writable(file)
    for file, template in sources.items():
        write_file(file, read_text(template))


def copy_toml_template(template: Path, path: Path, name: str) -> Path:
    """Copy a template to `path`, and return the new file.

    A path that does not end in `.toml` is taken for a folder, in which the file is called `name`.
    """
    file = path if path.suffix.lower() == ".toml" or path.is_file() else path / name
    copy_templates({file: template})
    return file


class ResultWriter:
    """Writes a result to one file as it grows, and its report beside it at the end.

    What the file held before the run is kept in `history/`.
    """

    def __init__(self, path: Path, progress: Progress = quiet) -> None:
        check_writable(path)
        if path.suffix in (".md", ".jsonl"):
            raise InputError(f"{path}: name a .json file; the report goes beside it")
        self._path, self._progress = path, progress
        self._saved = False

    def __call__(self, result: ResultFile) -> None:
        if not _is_device(self._path):
            write_file(self._path, to_json(result), keep_previous=not self._saved)
            self._saved = True

    def finish(self, result: R, report: str, present: Callable[[R], object] | None = None) -> None:
        """Write the whole result and its report, then `present` it, then say where they are."""
        write_file(self._path, to_json(result), keep_previous=not self._saved)
        if not _is_device(self._path):
            write_file(self._path.with_suffix(".md"), report)
        if present:
            present(result)
        if not _is_device(self._path):
            self._progress(
                Lasting(f"result: {self._path}\nreport: {self._path.with_suffix('.md')}")
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self._saved:
            saved = f"the finished rounds are saved: tare report {quote(str(self._path))}"
            self._progress(Lasting(saved))
