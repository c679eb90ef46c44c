import shutil
from functools import cache

import pytest

from tare import api
from tests.replay.posting import PostingApp
from tests.replay.shop import app, record
from tests.replay.suite import TESTS, Suite, write_suite


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return cache(lambda words: record(tmp_path_factory.mktemp("recording") / "app.tare", words))


@pytest.fixture
def recorded(recordings, tmp_path, monkeypatch):
    """A copy of the app's recording, with these words as its arguments."""
    monkeypatch.chdir(tmp_path)
    return lambda words="": shutil.copy(recordings(words), tmp_path / "app.tare")


@pytest.fixture
def changed(recorded):
    """The result of replaying the app with a change. `base` holds on both sides."""
    return lambda change, base="", **options: api.replay(
        recorded(base), app(f"{base} {change}"), **options
    )


@pytest.fixture
def posting(tmp_path, monkeypatch):
    return PostingApp(tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def recorded_suite(tmp_path_factory):
    write_suite(folder := tmp_path_factory.mktemp("suite"))
    with pytest.MonkeyPatch.context() as patch:
        result = Suite(folder, patch).record()
    assert (result.status, result.tests) == (0, TESTS)
    return folder


@pytest.fixture
def suite(recorded_suite, tmp_path, monkeypatch):
    return Suite(tmp_path, monkeypatch).copy_of(recorded_suite)
