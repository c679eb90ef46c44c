"""The sample: a repository of real code, the programs that it needs, and its scenarios."""

import os
import shutil
from pathlib import Path

from tare.environments import ensure
from tare.git import git_folder
from tare.isolation import Isolation
from tare.terminal import Progress
from tare.tokens.scenarios.sample.history import cached_repository

FOLDER = Path(__file__).parent
"""Holds the locks of the sample's environment."""
SCENARIOS = FOLDER / "scenarios.toml"
_PYTEST_OPTIONS = (
    "-o pythonpath=src",  # the repository's click, not the one that the servers use
    "-p no:cacheprovider",
    "--deselect tests/test_utils.py::test_echo_via_pager",  # depends on the machine's `less`
)


def copy_to(scratch: Path, isolation: Isolation, progress: Progress) -> tuple[Path, dict[str, str]]:
    """A fresh copy of the repository, and the environment of its commands."""
    programs = ensure(FOLDER, progress)
    original = cached_repository(programs.program("python"), progress)
    repository = Path(shutil.copytree(original, scratch / original.name))
    shutil.copystat(original, scratch)  # `ls -la` shows the parent too
    env = isolation.env(programs.path)
    env["PATH"] += f"{os.pathsep}{git_folder()}"
    env["GIT_CONFIG_NOSYSTEM"] = "1"
    env["PYTEST_ADDOPTS"] = " ".join(_PYTEST_OPTIONS)
    return repository, env | {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
