"""From an adapter to a program that can be launched."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tare import environments
from tare.frameworks.adapter import Adapter
from tare.frameworks.releases import lock_folder, locked_packages
from tare.isolation import Isolation, isolate
from tare.terminal import Progress, quiet


@dataclass(frozen=True)
class Program:
    adapter: Adapter
    interpreter: Path
    entry: Path
    env: dict[str, str]
    isolation: Isolation
    packages: tuple[str, ...]
    """Those whose versions are recorded."""
    root: Path | None
    """Of the packages that tare installed for it."""


@contextmanager
def prepare(adapter: Adapter, progress: Progress = quiet) -> Iterator[Program]:
    """Set up the adapter's environment and its scratch HOME. Raises `SetupError`."""
    locks = lock_folder(adapter, progress)
    manifest = locks / ("package.json" if adapter.is_node else "requirements.txt")
    environment = None
    if adapter.interpreter:
        interpreter = adapter.interpreter
    elif manifest.exists():
        environment = environments.ensure(locks, progress)
        interpreter = environment.program("node" if adapter.is_node else "python")
    else:
        runtime = environments.node_runtime if adapter.is_node else environments.python_runtime
        interpreter = runtime(progress)
    packages = adapter.settings.packages
    if adapter.release:
        packages = tuple(dict.fromkeys([*packages, *locked_packages(locks)]))
    with isolate() as isolation:
        entry = adapter.entry
        if environment and adapter.is_node:
            entry = _beside_packages(entry, environment.root, isolation.home.with_name("adapter"))
        path = environment.path if environment else [interpreter.parent]
        env = {**isolation.env(path), **adapter.settings.env}
        if adapter.is_node:
            del env["NODE_USE_ENV_PROXY"]  # worker.mjs does without it, and says why
        root = environment.root if environment else None
        yield Program(adapter, interpreter, entry, env, isolation, packages, root)


def _beside_packages(entry: Path, environment: Path, copy: Path) -> Path:
    """Node looks for packages from the importing file upward, so a copy goes next to them."""
    shutil.copytree(entry.parent, copy, ignore=shutil.ignore_patterns("node_modules", ".*"))
    (copy / "node_modules").symlink_to(environment / "node_modules")
    return copy / entry.name
