"""Building the sample repository, with the same commit ids on every machine."""

import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from tare import processes
from tare.environments import cached, installers
from tare.errors import SetupError
from tare.git import Git, git_folder
from tare.inputs import read_toml
from tare.terminal import Progress
from tare.tokens.scenarios.sample import server_log

_HISTORY = Path(__file__).with_name("history.toml")


class _SampleRelease(msgspec.Struct):
    version: str
    sha256: str
    date: datetime
    summary: str


class _Edit(msgspec.Struct):
    file: str
    old: str
    new: str


class _SampleHistory(msgspec.Struct):
    release: list[_SampleRelease]
    edit: list[_Edit]


def cached_repository(python: Path, progress: Progress) -> Path:
    """The sample in the cache. Copy it before running anything in it."""
    recipe = b"".join(Path(x).read_bytes() for x in (_HISTORY, __file__, server_log.__file__))
    root = cached("sample-repository", recipe, lambda x: _build(x / "click", python), progress)
    return root / "click"


def _build(repository: Path, python: Path) -> None:
    history = read_toml(_HISTORY, _SampleHistory)
    repository.mkdir()
    git = _git(repository)
    git.must("init", "--template=", "--initial-branch=main")
    # A copy has new inodes, which git would otherwise take for changes to look into.
    git.must("config", "core.checkStat", "minimal")
    git.must("config", "core.trustctime", "false")
    for release in history.release:
        _commit(repository, release, python)
    git.must("repack", "-a", "-d")

    for edit in history.edit:
        file = repository / edit.file
        file.write_bytes(file.read_bytes().replace(edit.old.encode(), edit.new.encode()))
    (repository / "logs").mkdir()
    (repository / "logs/server.log").write_text("".join(server_log.lines()), encoding="utf-8")

    moment = (history.release[-1].date + timedelta(days=2)).timestamp()
    for path in (repository, *repository.rglob("*")):
        os.utime(path, (moment, moment))
    git.must("status")  # records those times in the index
    os.utime(repository / ".git", (moment, moment))


def _commit(repository: Path, release: _SampleRelease, python: Path) -> None:
    git = _git(repository, release.date.isoformat())
    git.must("rm", "-r", "--ignore-unmatch", ".")
    with processes.scratch_folder() as scratch:
        source = _fetch(release, python, scratch)
        leave_out = shutil.ignore_patterns("PKG-INFO", "__pycache__")
        shutil.copytree(
            source, repository, ignore=leave_out, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
    (repository / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n", encoding="utf-8")
    git.must("add", "--all")
    message = f"Release version {release.version}\n\n{release.summary}"
    git.must("commit", "--message", message)


def _fetch(release: _SampleRelease, python: Path, scratch: Path) -> Path:
    """uv has no `download`, but an install from source leaves the checked source in its cache."""
    pin = f"click=={release.version} --hash=sha256:{release.sha256}\n"
    (scratch / "pin.txt").write_text(pin, encoding="utf-8")
    installers.uv(
        "pip", "install", "--requirements=pin.txt", "--require-hashes", "--no-deps",
        "--no-binary=click", "--no-build-isolation", "--python", python,
        "--target=unused", "--cache-dir=cache", cwd=scratch,
    )  # fmt: skip
    for found in scratch.glob("cache/**/PKG-INFO"):
        return found.parent
    raise SetupError(f"uv kept no source of click {release.version}")


def _git(repository: Path, date: str = "") -> Git:
    identity = {"NAME": "Sample", "EMAIL": "sample@example.invalid", "DATE": date}
    env = {f"GIT_{x}_{key}": identity[key] for x in ("AUTHOR", "COMMITTER") for key in identity}
    return Git(repository, env | {"PATH": str(git_folder()), "GIT_CONFIG_NOSYSTEM": "1"})
