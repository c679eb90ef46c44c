"""From a folder of locks to an environment that is ready to run."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from tare.environments import installers
from tare.environments.store import cached, is_complete, location
from tare.inputs import read_text
from tare.terminal import Progress, quiet

PYTHON = "python==3.12.15"
NODE = "nodejs==22.22.3"
LOCK_FILES = ("requirements.txt", "package.json", "package-lock.json", ".npmrc", "conda.txt")


@dataclass(frozen=True)
class Environment:
    """An installed set of locked packages."""

    root: Path
    path: tuple[Path, ...]
    """The folders that hold its programs, for PATH."""

    def program(self, name: str) -> Path:
        """The program of this name, such as `python`, `node` or a package's command."""
        return next((x / name for x in self.path if (x / name).exists()), self.path[0] / name)

    def version(self, package: str) -> str | None:
        """The version that is installed of a Python or Node package."""
        manifest = self.root / "node_modules" / package / "package.json"
        if manifest.exists():
            return str(json.loads(manifest.read_bytes())["version"])
        folders = [str(folder) for folder in self.root.glob("lib/python3*/site-packages")]
        return next((found.version for found in distributions(name=package, path=folders)), None)


def python_runtime(progress: Progress = quiet) -> Path:
    return _runtime(PYTHON, progress) / "bin/python"


def node_runtime(progress: Progress = quiet) -> Path:
    return _runtime(NODE, progress) / "bin/node"


def _runtime(spec: str, progress: Progress) -> Path:
    return cached(*_runtime_identity(spec), lambda root: installers.conda(root, [spec]), progress)


def runtime_root(spec: str) -> Path:
    return location(*_runtime_identity(spec))


def _runtime_identity(spec: str) -> tuple[str, bytes]:
    return spec.partition("=")[0], spec.encode()


def ensure(folder: Path, progress: Progress = quiet) -> Environment:
    """The environment that `folder` describes, built if need be. Raises `SetupError`."""
    folder = folder.absolute()
    python = python_runtime(progress) if (folder / "requirements.txt").exists() else None
    node = node_runtime(progress) if (folder / "package.json").exists() else None

    def build(root: Path) -> None:
        if python:
            installers.python_packages(root, python, folder / "requirements.txt")
        if node:
            installers.node_packages(root, node, folder)
        if (folder / "conda.txt").exists():
            specs = re.sub("#.*", "", read_text(folder / "conda.txt")).split()
            installers.conda(root / "conda", specs)

    root = cached(*_identity(folder), build, progress)
    path = [root / "bin", root / "node_modules/.bin", root / "conda/bin"]
    return Environment(root, (*path, node.parent) if node else tuple(path))


def is_ready(folder: Path) -> bool:
    return is_complete(root_of(folder))


def root_of(folder: Path) -> Path:
    return location(*_identity(folder.absolute()))


def _identity(folder: Path) -> tuple[str, bytes]:
    locks = [(folder / name).read_bytes() for name in LOCK_FILES if (folder / name).exists()]
    name = re.sub(r"[^\w.@-]", "-", folder.name)[:40]
    return name, b"\0".join([PYTHON.encode(), NODE.encode(), *locks])
