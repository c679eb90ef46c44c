"""Which adapters run."""

from collections.abc import Sequence
from pathlib import Path

from tare.errors import InputError, unknown_name
from tare.frameworks.adapter import BUNDLED, Adapter, bundled, load_adapter
from tare.frameworks.releases import adapter_for_release


def choose_adapters(
    only: Sequence[str] = (),
    folders: Sequence[Path] = (),
    *,
    everything: bool = False,
    python: str | None = None,
) -> list[Adapter]:
    """`only` and `folders` together name all that run. With neither, the default ones do."""
    if python and not folders:
        raise InputError("--python applies to your own adapters; name one with --adapter")
    asked = []
    if everything or not (only or folders):
        asked += [x for x in bundled().values() if everything or x.settings.default]
    asked += [named_adapter(name) for name in only]
    asked += [load_adapter(folder, python) for folder in folders]
    chosen: dict[tuple[str, str | None], Adapter] = {}
    for adapter in asked:
        first = chosen.setdefault((adapter.name, adapter.release), adapter)
        if first.folder != adapter.folder:
            raise InputError(f"two adapters are named {adapter.name!r}; rename {adapter.folder}")
    return sorted(chosen.values(), key=lambda adapter: adapter.settings.floor)


def named_adapter(text: str) -> Adapter:
    """A bundled adapter, given as NAME or NAME@VERSION."""
    name, at, version = text.partition("@")
    names = [manifest.parent.name for manifest in BUNDLED.glob("*/adapter.toml")]
    if name not in names:
        raise InputError(unknown_name("framework", name, names))
    adapter = load_adapter(BUNDLED / name)
    return adapter_for_release(adapter, version) if at else adapter
