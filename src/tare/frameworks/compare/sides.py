"""What OLD and NEW name: a bundled framework, an adapter's folder, or a folder at a revision."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tare import processes
from tare.errors import InputError
from tare.frameworks.adapter import BUNDLED, Adapter, load_adapter
from tare.frameworks.selection import named_adapter
from tare.git import Git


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
    side = f"{folder}@{revision}"
    fault = f"{side}: not in a git repository"
    top = Path(Git(folder, env).must("rev-parse", "--show-toplevel", fault=fault))
    git, copy = Git(top, env), scratch / "tree" / top.name
    verify = ("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    tree = git.must(*verify, fault=f"{side}: no such revision; in a shallow clone, fetch it first")
    git.must("read-tree", "--no-sparse-checkout", tree)
    git.must("checkout-index", "--all", f"--prefix={copy}/")
    adapter = copy / folder.resolve().relative_to(top.resolve())
    if not (adapter / "adapter.toml").is_file():
        raise InputError(f"{side}: the adapter is not in that revision; commit it first")
    return replace(load_adapter(adapter, python, origin=folder), moved=(top.resolve(), copy))
