"""A crash or a hang in one kind of work costs only the dimensions of that work."""

import pytest

from tare import api
from tare.frameworks.report import render
from tests.frameworks.planted import DIMENSIONS, plant

pytestmark = pytest.mark.slow

PARALLEL = {"N-agent-parallel-dispatch", "RSS-peak"}


def on_a_thread(action, trial=0):
    """Does that in parallel runs, from the process of that trial on. 0 is the unrecorded one."""
    return f"""
        import pathlib, threading
        launches = pathlib.Path.home() / "launches"
        with launches.open("a") as file: file.write("x")
        is_due = len(launches.read_text()) > {trial}
        def build(model, tools):
            run = plain_build(model, tools)
            def checked():
                if is_due and threading.current_thread() is not threading.main_thread():
                    {action}
                run()
            return checked
    """


ADAPTERS = {
    "raises": on_a_thread("raise OSError(9, 'Bad file descriptor')"),
    "raises-late": on_a_thread("raise OSError(9, 'Bad file descriptor')", trial=2),
    "dies": on_a_thread("os._exit(3)"),
    "hangs": on_a_thread("time.sleep(600)"),
    "long-runs-raise": """
        plain_client = client_model
        def client_model(endpoint):
            return plain_client(endpoint) if endpoint.calls == 1 else None
    """,
    "always-raises-later": """
        import pathlib
        mark = pathlib.Path.home() / "launched"
        if mark.exists():
            build = lambda model, tools: lambda: 1 / 0
        mark.touch()
    """,
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    adapters = [plant(folder, name, code, "timeout = 8") for name, code in ADAPTERS.items()]
    return api.frameworks(adapters=adapters, modes=["W"], N=2, K=3, T=2, trials=2, warmup=1)


@pytest.fixture
def rows(result):
    return {row.framework: row for row in result.results}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("raises", "Bad file descriptor"),
        ("raises-late", "Bad file descriptor"),
        ("dies", "ended with status 3"),
        ("hangs", "time limit of 8 s"),
    ],
)
def test_the_other_dimensions_and_the_bill_keep_every_trial(rows, name, reason):
    row = rows[name]
    assert (row.status, set(row.failures)) == ("ok", PARALLEL)
    assert all(reason in why for why in row.failures.values())
    assert set(row.dimensions) == set(DIMENSIONS) - PARALLEL
    assert {len(x.samples) for x in row.dimensions.values()} == {2}
    assert row.bill.usd > 0


def test_without_a_conversation_there_is_no_bill(rows):
    row = rows["long-runs-raise"]
    assert (set(row.failures), row.bill) == ({"conversation"}, None)
    assert len(row.dimensions) == len(DIMENSIONS) - 1


def test_a_row_in_which_no_work_is_left_has_failed(rows):
    row = rows["always-raises-later"]
    assert (row.status, row.dimensions) == ("failed", {})
    assert "ZeroDivisionError" in row.reason


def test_the_report_says_what_failed_and_the_command_fails(result):
    assert "raises failed on N-agent-parallel-dispatch and RSS-peak in Mode W" in render(result)
    assert "| failed |" in render(result)
    assert not result.all_well


def test_the_gate_never_passes_a_side_with_a_failed_dimension(tmp_path, tare):
    plant(tmp_path, "old")
    plant(tmp_path, "new", ADAPTERS["raises"])
    done = tare("compare", tmp_path / "old", tmp_path / "new", "--budget", 1, "-N", 2, "-K", 3)
    assert done.returncode == 1
    assert "Nothing was compared" in done.stdout
