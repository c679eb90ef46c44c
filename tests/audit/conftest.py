import tarfile

import pytest

from tests.audit.rows import SAMPLES


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    with tarfile.open(SAMPLES / "team.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return [folder]
