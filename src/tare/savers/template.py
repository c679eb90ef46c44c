"""`tare init saver`: a saver file that already runs."""

from pathlib import Path

from tare.results import copy_toml_template
from tare.savers.saver import MANIFEST


def scaffold(path: Path) -> Path:
    return copy_toml_template(Path(__file__).parent / "templates/example.toml", path, MANIFEST)
