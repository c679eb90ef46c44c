"""Other releases of a bundled framework: NAME@VERSION."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tare import environments
from tare.environments.locks import lock
from tare.errors import InputError
from tare.frameworks.adapter import Adapter, bundled
from tare.terminal import Progress


def adapter_for_release(adapter: Adapter, version: str) -> Adapter:
    """The adapter whose lock holds this version, or else one whose code can drive it."""
    name = _family(adapter)
    try:
        base = Version(version.partition("-")[0] if adapter.is_node else version)
    except InvalidVersion:
        base = None
    if base is None or not re.fullmatch(r"\d[\w.+-]*", version):
        raise InputError(f"{name}@{version}: give an exact version, such as {name}@1.2.3")
    family = [x for x in bundled().values() if _family(x) == name and x.settings.release]
    for member in family:
        if locked_version(member) == version:
            return replace(member, name=name, release=version)
    for member in family:
        assert member.settings.release
        if SpecifierSet(member.settings.release.versions).contains(base, prereleases=True):
            return replace(member, name=name, release=version)
    known = " or ".join(x.settings.release.versions for x in family if x.settings.release)
    raise InputError(f"{name}@{version}: the adapter drives {known or 'no other release'}")


def _family(adapter: Adapter) -> str:
    return (adapter.settings.release and adapter.settings.release.name) or adapter.name


def locked_packages(folder: Path) -> dict[str, str]:
    if (folder / "package-lock.json").exists():
        entries = json.loads((folder / "package-lock.json").read_bytes())["packages"]
        return {
            path.removeprefix("node_modules/"): entry.get("version", "")
            for path, entry in entries.items()
            if path.count("node_modules/") == 1
        }
    if (folder / "requirements.txt").exists():
        text = (folder / "requirements.txt").read_text()
        return dict(re.findall(r"^([\w.-]+)==([^\s;]+)", text, re.MULTILINE))
    return {}


def locked_version(adapter: Adapter) -> str | None:
    if not adapter.settings.packages:
        return None
    package = adapter.settings.packages[0]
    return locked_packages(adapter.folder).get(
        package if adapter.is_node else canonicalize_name(package)
    )


def lock_folder(adapter: Adapter, progress: Progress) -> Path:
    """Where the adapter's lock is. That of another release is resolved once, and kept.

    It starts from the adapter's own lock, so that two releases differ only where they must.
    """
    release, version = adapter.settings.release, adapter.release
    if not release or not version or version == locked_version(adapter):
        return adapter.folder
    wanted = [line.replace("{version}", version) for line in release.requires]
    name = f"{adapter.name}@{version}"
    own_lock = adapter.folder / ("package-lock.json" if adapter.is_node else "requirements.txt")
    pins = own_lock.read_bytes() if own_lock.exists() else b""

    def resolve(root: Path) -> None:
        folder = root / name
        folder.mkdir()
        if pins:
            (folder / own_lock.name).write_bytes(pins)
        if adapter.is_node:
            pairs = (re.fullmatch("(.[^@]*)@?(.*)", line) for line in wanted)
            dependencies = {pair[1]: pair[2] or "*" for pair in pairs if pair}
            (folder / "package.json").write_text(json.dumps({"dependencies": dependencies}))
            if (adapter.folder / ".npmrc").exists():
                shutil.copy(adapter.folder / ".npmrc", folder)
        else:
            (folder / "requirements.in").write_text("\n".join(wanted))
        lock(folder)

    inputs = repr(wanted).encode() + pins
    return environments.cached(f"{name}-lock", inputs, resolve, progress) / name
