"""uv, npm and conda, run with the user's registry settings and tare's own download cache."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from tare import processes
from tare.environments.store import downloads
from tare.errors import SetupError

_TIME_LIMIT_SECONDS = 1200
"""Enough for the largest environment on a slow connection."""
_SETTINGS = (
    "HOME", "PATH", "LANG", "TMPDIR", "XDG_CONFIG_HOME", "MACOSX_DEPLOYMENT_TARGET",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
)  # fmt: skip
"""The user's variables that an installer needs to reach its registry."""


def _install(argv: Sequence[str | Path], cwd: Path, first_on_path: Path | None = None) -> str:
    env = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _SETTINGS or name.upper().startswith(("UV_", "NPM_CONFIG_"))
    }
    env["UV_CACHE_DIR"] = str(downloads("uv"))
    env["RATTLER_CACHE_DIR"] = str(downloads("conda"))
    if first_on_path:
        env["PATH"] = f"{first_on_path}{os.pathsep}{env.get('PATH', os.defpath)}"
    finished = processes.run(argv, env=env, cwd=cwd, timeout=_TIME_LIMIT_SECONDS)
    if not finished.ok:
        raise SetupError(finished.complaint())
    return finished.stdout


def uv(*arguments: str | Path, cwd: Path) -> str:
    return _install([find_uv_bin(), "--quiet", "--no-python-downloads", *arguments], cwd)


def npm(node: Path, *arguments: str, cwd: Path) -> str:
    """Run npm so that it runs no package's scripts, and writes no download address into a lock."""
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    flags += ["--omit-lockfile-registry-resolved", "--loglevel=error", "--logs-max=0"]
    argv = [node.with_name("npm"), *arguments, *flags, f"--cache={downloads('npm')}"]
    return _install([str(part) for part in argv], cwd, node.parent)


def conda(prefix: Path, specs: Sequence[str]) -> None:
    program = Path(__file__).with_name("conda.py")
    _install([sys.executable, "-P", program, prefix, downloads("conda"), *specs], prefix.parent)


def python_packages(root: Path, python: Path, requirements: Path) -> None:
    uv("venv", "--no-project", "--allow-existing", "--python", python, root, cwd=root)
    # Copies, not links: damage to an environment must not reach the cache that repairs it.
    uv(
        "pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", root / "bin/python",
        "--requirements", requirements, cwd=requirements.parent,
    )  # fmt: skip


def node_packages(root: Path, node: Path, source: Path) -> None:
    for name in ("package.json", "package-lock.json", ".npmrc"):
        if (source / name).exists():
            shutil.copyfile(source / name, root / name)
    npm(node, "ci" if (root / "package-lock.json").exists() else "install", cwd=root)
