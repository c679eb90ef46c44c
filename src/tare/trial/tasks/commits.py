"""The commits that could become tasks, read without changing the repository."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tare.errors import InputError
from tare.git import READ_ONLY, Git
from tare.processes import scratch_folder

MAX_COMMITS = 1000
"""How far back tasks are looked for. Older commits seldom work with today's dependencies."""
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|spec|testdata)/|^testing/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py|[^/]*[_.-](test|spec)\.\w+)$"
)
_PROSE = re.compile(r"\.(md|rst|txt|adoc)$|^(docs?|\.github)/")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


class ChangedLines(NamedTuple):
    added: list[str]
    removed: list[str]


@dataclass(frozen=True)
class Commit:
    git: Git
    id: str
    parent: str
    paths: tuple[str, ...]
    """Every file that it adds, changes or deletes."""

    @property
    def tests(self) -> list[str]:
        return [path for path in self.paths if is_test(path)]

    @property
    def fix(self) -> list[str]:
        return [path for path in self.paths if not is_test(path)]

    @property
    def sources(self) -> list[str]:
        return [path for path in self.fix if not _PROSE.search(path)]

    @cached_property
    def message(self) -> str:
        """Its message without the trailers, which name people and say nothing of the work."""
        text = self.git.text("log", "-1", "--no-show-signature", "--format=%B", self.id)
        return re.sub(r"(?im)^([\w-]+-by|change-id):.*\n?", "", text).strip()

    def changed_lines(self, path: str) -> ChangedLines:
        """The lines that it adds to a file, and those that it removes, without indentation."""
        diff = self.git.text("diff-tree", "-U0", self.parent, self.id, "--", f":(literal){path}")
        lines = diff.partition("\n@@")[2].splitlines()
        added = [line[1:].strip() for line in lines if line.startswith("+")]
        removed = [line[1:].strip() for line in lines if line.startswith("-")]
        return ChangedLines(added, removed)

    def text_before(self, path: str) -> str:
        return self.git.text("cat-file", "blob", f"{self.parent}:{path}")


def open_repository(folder: Path) -> Git:
    env = {name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ} | READ_ONLY
    git = Git(folder, env)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    fault = f"{folder}: not a git repository with a work tree; name one with --repo"
    git = Git(Path(git.must("rev-parse", "--show-toplevel", fault=fault)), env)
    git.must("rev-parse", "--verify", "HEAD", fault=f"{folder}: the repository has no commits")
    return git


def candidates(git: Git) -> Iterator[Commit]:
    """The commits that change both source and tests, newest first."""
    listing = git.must("rev-list", "--no-merges", "--parents", f"-{MAX_COMMITS}", "HEAD", "--")
    for commit_id, *parents in map(str.split, listing.splitlines()):
        if parents:
            names = git.must("diff-tree", "-r", "-z", "--name-only", parents[0], commit_id)
            commit = Commit(git, commit_id, parents[0], tuple(names.split("\0")[:-1]))
            if commit.tests and commit.sources:
                yield commit


def export(git: Git, revision: str, folder: Path) -> None:
    """Write a commit's files, and no history. `git archive` would obey `export-ignore`."""
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        apart = Git(git.folder, {**git.env, "GIT_INDEX_FILE": str(scratch / "index")})
        whole = "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"
        apart.must(*whole, "read-tree", revision)
        apart.must(*whole, "checkout-index", "--all", "--force", f"--prefix={folder.absolute()}/")


def start_repository(folder: Path) -> Git:
    """Give `folder` one commit of its own. A clone would hold the fix, even with no refs."""
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "tare", f"GIT_{role}_EMAIL": "tare@localhost"}
    git = Git(folder, env)
    git.must("init", "--quiet", "--template=", "--initial-branch=main")
    git.must("add", "--all", "--force")
    git.must("-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message=Start")
    git.must("repack", "-adq")  # one pack is quicker to copy for each run than many files
    return git
