"""The six teams' public histories, unpacked once for all the tests of a run."""

import tarfile
from functools import cache

from tests.audit.rows import SAMPLES

PAID = {
    "team": 377.20,
    "packmind": 161.73,
    "chkit": 170.67,
    "ohmyposh": 615.52,
    "mise": 577.93,
    "cyspbot": 69.85,
}


@cache
def unpacked(name, temporary):
    """`temporary` is pytest's base folder."""
    folder = temporary / "teams" / name
    folder.mkdir(parents=True)
    with tarfile.open(SAMPLES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
