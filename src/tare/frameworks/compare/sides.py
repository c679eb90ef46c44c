"""What OLD and NEW name: a bundled framework, an adapter's folder, or a folder at a revision."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tare import processes
from tare.errors import InputError
from tare.frameworks.adapter import BUNDLED, Adapter, load_adapter
from tare.frameworks.field import named_adapter

_GIT_SECONDS = 300


def open_side(text: str, stack: ExitStack, python: str | None = None) -> Adapter:
    name = text.partition("@")[0]
    own, bundled = Path(name, "adapter.toml"), BUNDLED / name / "adapter.toml"
    if "/" not in name and own.is_file() and bundled.is_file() and not own.samefile(bundled):
        raise InputError(
            f"{name} is both a bundled framework and a folder here; "
            f"write ./{text} for the folder, or rename it"
        )
    if Path(text, "adapter.toml").is_file():
        return load_adapter(Path(text), python)
    for at in (index for index, character in enumerate(text) if index and character == "@"):
        if Path(text[:at], "adapter.toml").is_file():
            scratch = stack.enter_context(processes.scratch_folder())
            return _at_revision(Path(text[:at]), text[at + 1 :], scratch, python)
    if "/" in text or text.startswith("."):
        return load_adapter(Path(text if Path(text).exists() else text.partition("@")[0]))
    return named_adapter(text)


def _at_revision(folder: Path, revision: str, scratch: Path, python: str | None) -> Adapter:
    """Check the whole tree out elsewhere, so that the code an adapter imports is as it was too."""
    env = {**os.environ, "GIT_INDEX_FILE": str(scratch / "index")}

    def git(*arguments: str, cwd: Path, fault: str) -> str:
        finished = processes.run(["git", *arguments], env=env, cwd=cwd, timeout=_GIT_SECONDS)
        if not finished.ok:
            raise InputError(f"{folder}@{revision}: {fault or finished.complaint()}")
        return finished.stdout.removesuffix("\n")

    top = Path(git("rev-parse", "--show-toplevel", cwd=folder, fault="not in a git repository"))
    verify = ("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    tree = git(*verify, cwd=top, fault="no such revision; in a shallow clone, fetch it first")
    copy = scratch / "tree" / top.name
    git("read-tree", "--no-sparse-checkout", tree, cwd=top, fault="")
    git("checkout-index", "--all", f"--prefix={copy}/", cwd=top, fault="")
    adapter = copy / folder.resolve().relative_to(top.resolve())
    if not (adapter / "adapter.toml").is_file():
        raise InputError(f"{folder}@{revision}: the adapter is not in that revision")
    return replace(load_adapter(adapter, python, origin=folder), moved=(top.resolve(), copy))
