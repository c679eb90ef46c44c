"""A saver's version, as its installed package or else its program states it."""

import re
from pathlib import Path
from typing import Any

import msgspec

from tare import processes
from tare.environments import Environment
from tare.isolation import isolate
from tare.savers.manifest import Manifest


def read_version(manifest: Manifest, program: Path | None, environment: Environment | None) -> str:
    """A saver's version, or an empty text if there is no way to tell."""
    if environment and manifest.package:
        return environment.version(manifest.package) or ""
    if program and (installed := npm_package(program, manifest.package)):
        _, package = installed
        return str(package.get("version", ""))
    if not program or not manifest.version_flag:
        return ""
    with isolate() as isolation:
        env = isolation.env(environment.path if environment else [program.parent])
        env |= {name: value for name, value in manifest.env.items() if "{" not in value}
        argv = [str(program), manifest.version_flag]
        finished = processes.run(argv, env=env, cwd=isolation.home, timeout=30)
    found = re.search(r"\d+(\.\d+)+[\w.+-]*", finished.stdout + finished.stderr)
    return found[0] if found and finished.ok else ""


def npm_package(program: Path, name: str) -> tuple[Path, dict[str, Any]] | None:
    """The folder and the `package.json` of the package of this name that holds `program`."""
    for folder in program.resolve().parents:
        try:
            package = msgspec.json.decode((folder / "package.json").read_bytes(), type=dict)
        except (OSError, msgspec.DecodeError):
            continue
        if name and package.get("name") == name:
            return folder, package
    return None
