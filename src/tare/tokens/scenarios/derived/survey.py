"""Finding a repository's main language, and the folder that an agent would work in."""

import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tare.git import Git
from tare.tokens.scenarios.derived.drafts import evenly_spaced, lines_of

MAX_SOURCES = 300
"""A usual search covers about this many files, and no more are read."""
_MAX_SOURCE_BYTES = 512 << 10
"""A larger file is generated, and no agent would read it."""
_MAX_LINE_LENGTH = 1000  # longer lines mean minified or generated text
_MAX_LANGUAGES = 20
"""Only this many suffixes are tried, which bounds the time on a repository with no code."""
_NOT_CODE = """
    .adoc .cfg .conf .csv .html .in .ini .ipynb .json .jsonl .lock .log .map .md .po .rst .snap
    .svg .toml .tsv .txt .xml .yaml .yml
""".split()  # noqa: SIM905
_DECLARATIONS = (".d.ts", ".h", ".hpp", ".pyi")
_NEVER_READ = (".env", ".key", ".pem", ".tfstate", ".tfvars")
_SIDE_FOLDERS = """
    __tests__ build deps dist doc docs examples fixtures node_modules spec test testdata tests
    third_party vendor
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Survey:
    """The files of a repository that questions can be asked about."""

    folder: Path
    files: list[str]
    """Everything that git tracks or would track."""
    suffix: str
    """The suffix of the main language's files."""
    scope: str
    """The folder to search, with all below it; or `.`, for the top level alone."""
    sources: dict[str, list[str]]
    """The lines of the scope's source files, by path."""


def survey(git: Git) -> Survey:
    files = sorted(set(git.names("ls-files", "--cached", "--others", "--exclude-standard")))
    ignored = git.names("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    cluttered = {
        folder
        for path in ignored
        if path.endswith("/") and not path.endswith("__pycache__/")
        for folder in _folders(path.rstrip("/"))
    } - {"."}
    for suffix, paths in _languages(files)[:_MAX_LANGUAGES]:
        scope = _scope(paths, cluttered)
        inside = [path for path in paths if scope in _folders(path)]
        texts = {
            path: source_lines(git.folder / path) for path in evenly_spaced(inside, MAX_SOURCES)
        }
        if sources := {path: lines for path, lines in texts.items() if lines}:
            return Survey(git.folder, files, suffix, scope, sources)
    return Survey(git.folder, files, "", ".", {})


def source_lines(file: Path) -> list[str]:
    """Reads a source file. A link, or a missing, huge, binary or minified file gives nothing."""
    try:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MAX_SOURCE_BYTES:
            return []
        lines = lines_of(file)
    except OSError:
        return []
    is_text = all(len(line) <= _MAX_LINE_LENGTH and "\0" not in line for line in lines)
    return lines if is_text and any(map(str.strip, lines)) else []


def _languages(files: list[str]) -> list[tuple[str, list[str]]]:
    """Files by suffix: code before data, the project's own before the rest, then the commonest."""
    groups: dict[tuple[bool, bool, str], list[str]] = {}
    for path in files:
        parts, suffix = path.split("/"), os.path.splitext(path)[1]  # noqa: PTH122
        hidden = any(part.startswith(".") for part in parts)
        if suffix[1:].isalnum() and suffix not in _NEVER_READ and path.isprintable() and not hidden:
            in_side_folder = any(part.lower() in _SIDE_FOLDERS for part in parts[:-1])
            aside = in_side_folder or path.endswith(_DECLARATIONS)
            groups.setdefault((suffix.lower() in _NOT_CODE, aside, suffix), []).append(path)
    ranked = sorted(groups, key=lambda key: (key[:2], -len(groups[key]), key[2]))
    return [(key[2], groups[key]) for key in ranked]


def _scope(paths: list[str], cluttered: set[str]) -> str:
    """The innermost folder whose number of sources is nearest, as a ratio, to a usual search's.

    A folder that holds ignored ones, such as `node_modules`, comes last.
    """
    sizes = Counter(folder for path in paths for folder in _folders(path))

    def rank(folder: str) -> tuple[bool, float, int, str]:
        distance = abs(math.log(sizes[folder] / MAX_SOURCES))
        return folder in cluttered, distance, -len(folder), folder

    return min(sizes, key=rank)


def _folders(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents][:-1] or ["."]
