"""`tare init scenarios`: a scenario file that already runs in any repository."""

from pathlib import Path

from tare.results import copy_toml_template

_TEMPLATE = Path(__file__).with_name("templates") / "scenarios.toml"


def scaffold(path: Path) -> Path:
    return copy_toml_template(_TEMPLATE, path, _TEMPLATE.name)
