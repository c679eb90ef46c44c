import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """A trial keeps its journal under the current folder."""
    monkeypatch.chdir(tmp_path)
