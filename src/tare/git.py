"""Every call that tare itself makes to git."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tare import processes
from tare.errors import InputError, TareError

# git otherwise rewrites its index on `status` and on `diff`, and fills in a partial clone.
READ_ONLY = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "diff.autoRefreshIndex",
    "GIT_CONFIG_VALUE_0": "false",
}
_TIME_LIMIT_SECONDS = 300
"""Long enough to read a very large repository. It only ends a git that hangs."""
_HEAD_BYTES = 64 << 10


def git_folder() -> Path:
    found = shutil.which("git")
    if not found:
        raise TareError("git is not on PATH; install it, and run this again")
    return Path(found).parent


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, with exactly the given environment."""

    folder: Path
    env: Mapping[str, str]

    def run(self, *arguments: str, stdout: processes.Stream | None = None) -> processes.Finished:
        argv, limit = [str(git_folder() / "git"), *arguments], _TIME_LIMIT_SECONDS
        return processes.run(argv, env=self.env, cwd=self.folder, timeout=limit, stdout=stdout)

    def head(self, *arguments: str) -> str:
        """The start of what git prints, where the whole may be huge."""
        kept = bytearray()
        self.run(*arguments, stdout=lambda chunk: kept.extend(chunk[: _HEAD_BYTES - len(kept)]))
        return kept.decode(errors="replace")

    def text(self, *arguments: str) -> str:
        """What git prints, or nothing where it has no answer, as before the first commit."""
        finished = self.run(*arguments)
        return finished.stdout if finished.ok else ""

    def must(self, *arguments: str, fault: str = "") -> str:
        """What git prints, without its last line feed. A failure raises `InputError`
        with `fault`.
        """
        said = bytearray()
        finished = self.run(*arguments, stdout=said.extend)
        if not finished.ok:
            cause = f"{self.folder}: git {arguments[0]} failed: {finished.complaint()}"
            raise InputError(fault or cause)
        return os.fsdecode(bytes(said)).removesuffix("\n")

    def names(self, command: str, *arguments: str) -> list[str]:
        """The file names that a command lists, whatever characters they hold."""
        return self.text(command, "-z", *arguments).split("\0")[:-1]

    def require_work_tree(self) -> None:
        if not self.folder.is_dir():
            cause = "not a folder" if os.path.lexists(self.folder) else "no such folder"
            raise InputError(f"{self.folder}: {cause}")
        finished = self.run("rev-parse", "--is-inside-work-tree")
        if finished.stdout.strip() == "true":
            return
        if finished.ok:
            raise InputError(f"{self.folder}: a git repository without a work tree")
        if "not a git repository (or any" in finished.stderr:
            raise InputError(
                f"{self.folder}: not a git repository; name one with --repo, or try --sample"
            )
        raise InputError(f"{self.folder}: git cannot read it: {finished.complaint()}")
