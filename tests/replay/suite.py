"""A pytest suite around app.py, which runs under the real pytest with a scripted provider."""

import os
import shutil
import sys
from pathlib import Path

from tare import api, environments
from tare.gateway.recording import read_recording
from tests.replay.shop import provider, shop

CONFTEST = """
import os, app, pytest

for word in os.environ.get("CHANGE", "").split():
    app.GIVEN.update([word.partition("=")[::2]])
app.MODEL = app.GIVEN.get("model", app.MODEL)

@pytest.fixture(scope="session")
def greeting():
    yield app.converse("Say hello to the shop")
    app.converse("Say goodbye now")

@pytest.fixture(autouse=True)
def change_of_one_test(request, monkeypatch):
    for word in os.environ.get(request.node.name.upper(), "").split():
        monkeypatch.setitem(app.GIVEN, *word.partition("=")[::2])

def pytest_collection_modifyitems(items):
    if "backwards" in app.GIVEN:
        items.reverse()
"""
ORDERS = """
import app, pytest

def ask(number):
    app.converse(f"Where is my order number {number}, please?")
    assert "fails" not in app.GIVEN

def test_first(greeting):
    ask(101)

def test_second(greeting):
    ask(202)

@pytest.mark.parametrize("number", range(300, 308))
def test_many(number):
    ask(number)

def test_no_model():
    assert "fails" not in app.GIVEN
"""
REFUNDS = """
import app, pytest

def test_refund():
    if "skips" in app.GIVEN:
        pytest.skip()
    app.converse("Refund order 909")
"""
FIRST, SECOND = "test_orders.py::test_first", "test_orders.py::test_second"
REFUND, GREETING = "test_refunds.py::test_refund", "<fixture greeting>"
TESTS = 11
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-W", "error"]


def write_suite(folder):
    source = Path(__file__).with_name("app.py").read_text()
    (folder / "app.py").write_text(source.replace("sys.argv[1:]", "()"))
    (folder / "pytest.ini").write_text("[pytest]\naddopts = -p no:hypothesispytest -p no:anyio\n")
    files = {"conftest.py": CONFTEST, "test_orders.py": ORDERS, "test_refunds.py": REFUNDS}
    for name, text in files.items():
        (folder / name).write_text(text)


class Suite:
    """Its methods take pytest's arguments, and run in the current folder."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.recording, self._monkeypatch = folder, folder / "suite.tare", monkeypatch
        monkeypatch.chdir(folder)
        for name in [x for x in os.environ if x.startswith(("PYTEST_XDIST", "COV_CORE"))]:
            monkeypatch.delenv(name)

    def copy_of(self, folder):
        shutil.copytree(folder, self.folder, dirs_exist_ok=True)
        return self

    def change(self, words, test="change"):
        self._monkeypatch.setenv(test.upper(), words)

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def add(self, text):
        (self.folder / "test_new.py").write_text(f"import app, pytest\n{text}\n")

    def record(self, *words, out=None, responder=shop, **options):
        with provider(responder):
            return api.record([*PYTEST, *words], out=out or self.recording, **options)

    def replay(self, *words, **options):
        return api.replay(self.recording, [*PYTEST, *words], **options)

    def record_missing(self, *words, responder=shop, **options):
        """The result, and the exchanges that reached the provider."""
        with provider(responder) as server:
            return self.replay(*words, record_missing=True, **options), server.take()

    @property
    def scopes(self):
        return {row.scope for row in read_recording(self.recording).exchange_rows.values()}


def verdicts(result):
    """Of those tests and fixtures that are not the same."""
    found = result.tests | result.fixtures
    return {name: x.verdict for name, x in found.items() if x.verdict != "same"}


def locked_pytest(python):
    """The words that run a locked pytest with a Python whose own environment has none."""
    root = environments.ensure(Path(__file__).with_name("apps") / "runner").root
    [packages] = root.glob("lib/*/site-packages")
    script = f'PYTHONPATH="$PYTHONPATH:{packages}" exec "$0" -B -m pytest "$@"'
    return ["sh", "-c", script, python]
