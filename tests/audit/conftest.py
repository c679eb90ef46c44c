import pytest

from tests.teams import unpacked


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    return [unpacked("team", tmp_path_factory.getbasetemp())]
