"""An adapter's folder and its settings."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from packaging.specifiers import SpecifierSet

from tare.errors import InputError
from tare.inputs import read_toml

BUNDLED = Path(__file__).with_name("adapters")

_Text = Annotated[str, msgspec.Meta(min_length=1, pattern=r"^[^\x00]*$")]


class TextProtocol(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a framework whose tools travel in the prompt spells a call, the end, and a result."""

    call: _Text
    closing: _Text
    result: _Text


class Release(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    requires: tuple[_Text, ...]
    name: str | None = None
    versions: str = ""

    def __post_init__(self) -> None:
        SpecifierSet(self.versions)


class AdapterSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    packages: tuple[_Text, ...] = ()
    caveats: tuple[str, ...] = ()
    own_loop: _Text | None = None
    proviso: _Text | None = None
    no_streaming: _Text | None = None
    cache_switch: _Text | None = None
    no_cache_switch: _Text | None = None
    has_defaults: bool = False
    shares_client: bool = False
    sdk: Literal["anthropic", "openai"] | None = None
    mcp_server: tuple[_Text, ...] = ()
    entry: _Text | None = None
    python: _Text | None = None
    node: _Text | None = None
    import_paths: tuple[_Text, ...] = ()
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86400)] = 120
    floor: bool = False
    default: bool = False
    env: dict[Annotated[str, msgspec.Meta(pattern=r"^\w+$")], str] = {}
    text_protocol: TextProtocol | None = None
    release: Release | None = None


@dataclass(frozen=True)
class Adapter:
    name: str
    folder: Path
    entry: Path
    settings: AdapterSettings
    interpreter: Path | None = None
    """The user's own Python or Node, in place of a locked environment."""
    release: str | None = None
    """A version to resolve, in place of the folder's lock."""
    moved: tuple[Path, Path] | None = None
    """For a revision: the work tree, and the checkout that stands in for it."""

    @property
    def is_node(self) -> bool:
        return self.entry.suffix != ".py"


def load_adapter(folder: Path, python: str | None = None, *, origin: Path | None = None) -> Adapter:
    """`python` overrides the setting. A copy's interpreter is looked for from its `origin`."""
    manifest = folder / "adapter.toml"
    if not manifest.is_file():
        cause = "it has no adapter.toml" if folder.is_dir() else "no such folder"
        raise InputError(f"{folder}: not an adapter: {cause}; `tare init adapter DIR` writes one")
    settings = read_toml(manifest, AdapterSettings)
    names = [settings.entry] if settings.entry else ["adapter.py", "adapter.mjs"]
    entries = [folder / name for name in names if (folder / name).is_file()]
    if len(entries) != 1:
        raise InputError(f"{folder}: needs exactly one {' or '.join(names)}")
    for path in settings.import_paths:
        if not (folder / path).is_dir():
            raise InputError(f"{manifest}: import_paths: {path!r} is no folder")
    is_python = entries[0].suffix == ".py"
    interpreter = None
    if python and is_python:
        interpreter = _find_interpreter(python, Path(), "--python")
    elif named := settings.python if is_python else settings.node:
        interpreter = _find_interpreter(named, origin or folder, str(manifest))
    name = Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)
    return Adapter(name, folder.resolve(), entries[0].resolve(), settings, interpreter)


def _find_interpreter(named: str, base: Path, place: str) -> Path:
    """A program, a virtual environment, or a name on PATH. Links are kept: they make the venv."""
    path = base.absolute() / Path(named).expanduser()
    candidates = [str(path / "bin/python"), str(path), *([] if "/" in named else [named])]
    found = next(filter(None, map(shutil.which, candidates)), None)
    if not found:
        raise InputError(f"{place}: no interpreter at {named!r}")
    return Path(found).absolute()


def bundled() -> dict[str, Adapter]:
    folders = sorted(manifest.parent for manifest in BUNDLED.glob("*/adapter.toml"))
    return {folder.name: load_adapter(folder) for folder in folders}
