"""Fault runs, on planted adapters and on real frameworks."""

import json
import threading
from pathlib import Path

import pytest

from tare import api
from tare.errors import InputError
from tare.frameworks.adapter import bundled, load_adapter
from tare.frameworks.faults import watch
from tare.frameworks.faults.run import run_fault, run_faults
from tests.frameworks.planted import TINY_FLAGS, plant
from tests.waiting import has_ended, wait_until

RELEASED = Path(__file__).parents[2] / "released"

ON_ERROR = """
import os, subprocess, sys, threading
def build(model, tools):
    plain = plain_build(model, tools)
    def run():
        try:
            plain()
        except RuntimeError as error:
            REACTION
    return run
"""


def reacting(folder, reaction, toml=""):
    """The Python floor, with a line of code for when its run fails."""
    return plant(folder, "planted", ON_ERROR.replace("REACTION", reaction), toml)


def one_run(folder, fault):
    return run_fault(load_adapter(folder), fault, threading.Event())


def summary(runs):
    return {fault: (run.requests, run.outcome) for fault, run in runs.items()}


PLAIN_LOOP = {
    "endless": (200, "stopped"),
    "rate-limit": (1, "raised"),
    "bad-request": (1, "raised"),
    "tool-error": (1, "raised"),
}


def test_plain_loops_in_both_runtimes_and_a_released_adapter():
    old = load_adapter(RELEASED / "0.1.0/client-adapter")
    python, node, released = run_faults([bundled()["bare"], bundled()["bare-node"], old])
    assert summary(python) == summary(node) == summary(released) == PLAIN_LOOP
    assert (python["tool-error"].detail, node["tool-error"].detail) == ("RuntimeError", "Error")
    assert node["endless"].has_defaults
    assert not released["endless"].has_defaults


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reaction", "requests", "outcome", "detail"),
    [
        ("pass", 1, "returned", ""),
        ("raise ExceptionGroup('', [KeyError()])", 1, "raised", "KeyError"),
        ("os._exit(3)", 1, "crashed", "status 3"),
        ("sys.exit(3)", 1, "crashed", "SystemExit"),
        ("run()", 200, "stopped", ""),
        ("[os.write(2, bytes(2**20)) for _ in range(99)]; time.sleep(99)", 1, "stopped", "wrote"),
    ],
)
def test_each_ending_is_told_apart(tmp_path, reaction, requests, outcome, detail):
    run = one_run(reacting(tmp_path, reaction), "bad-request")
    assert (run.requests, run.outcome) == (requests, outcome)
    assert detail in run.detail


@pytest.mark.slow
def test_a_flood_from_many_threads_is_stopped_at_the_limit(tmp_path):
    code = """
    import contextlib, threading
    plain_client = client_model
    def client_model(endpoint):
        return endpoint
    def build(endpoint, tools):
        def flood():
            while True:
                with contextlib.suppress(Exception):
                    plain_build(plain_client(endpoint), tools)()
        def run():
            for _ in range(20):
                threading.Thread(target=flood).start()
            time.sleep(999)
        return run
    """
    run = one_run(plant(tmp_path, "flood", code), "rate-limit")
    assert (run.requests, run.outcome) == (200, "stopped")


@pytest.mark.slow
def test_a_hang_ends_with_its_whole_tree(tmp_path):
    pid = tmp_path / "pid"
    child = "subprocess.Popen(['sleep', '999'], start_new_session=True)"
    reaction = f"print({child}.pid, file=open({str(pid)!r}, 'w'), flush=True); time.sleep(999)"
    run = one_run(reacting(tmp_path, reaction, "timeout = 3"), "bad-request")
    assert (run.requests, run.outcome, run.detail) == (1, "hung", "it sent no request for 3 s")
    wait_until(lambda: has_ended(int(pid.read_text())))


@pytest.mark.slow
def test_slow_retries_without_end_are_stopped_and_not_called_a_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "SILENCES_IN_A_RUN", 1.1)
    run = one_run(reacting(tmp_path, "time.sleep(0.1); run()", "timeout = 3"), "rate-limit")
    assert (run.outcome, run.detail) == ("stopped", "it was still sending requests after 3.3 s")
    assert 1 < run.requests < 200


@pytest.mark.slow
def test_a_run_that_fills_memory_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "MAX_GROWTH_MIB", 30)
    run = one_run(reacting(tmp_path, "kept = b'x' * 2**26; time.sleep(999)"), "bad-request")
    assert (run.outcome, run.detail) == ("stopped", "its memory grew by over 30 MiB")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "detail"),
    [
        ("assert 'TARE_DEFAULTS' not in os.environ", "it did not start: AssertionError"),
        ("def build(model, tools): return lambda: 1 / 0", "ZeroDivisionError before it asked"),
        ("def build(model, tools): return lambda: model([], [])", "before it ran the tool"),
    ],
)
def test_a_fault_that_never_happened_is_unknown(tmp_path, code, detail):
    run = one_run(plant(tmp_path, "idle", code), "tool-error")
    assert run.outcome == "unknown"
    assert detail in run.detail


@pytest.mark.slow
def test_a_crash_costs_its_cell_and_neither_the_row_nor_the_exit_status(tare, tmp_path):
    folder = reacting(tmp_path, "'429' in str(error) and os.abort()")
    broken = plant(tmp_path, "broken", "def build(model, tools): return lambda: None")
    flags = "frameworks", "--adapter", folder, *TINY_FLAGS, "--trials", 1, "--json"
    done = tare(*flags, "--faults", "--out", "with.json")
    assert done.returncode == 0, done.stderr
    [row] = json.loads(done.stdout)["results"]
    assert (row["mode"], row["status"], bool(row["dimensions"])) == ("W", "ok", True)
    assert {name: (x["requests"], x["outcome"]) for name, x in row["faults"].items()} == {
        "endless": (200, "stopped"),
        "rate-limit": (1, "crashed"),
        "bad-request": (1, "returned"),
        "tool-error": (1, "returned"),
    }
    assert "| 200, stopped | 1, crashed |" in (tmp_path / "with.md").read_text()

    size = {"N": 1, "K": 1, "T": 1, "trials": 1, "warmup": 0}
    result = api.frameworks(adapters=[broken, folder], modes=["A", "W"], faults=True, **size)
    assert [(x.framework, x.mode) for x in result.results if x.faults] == [("planted", "W")]


def test_faults_need_mode_w():
    with pytest.raises(InputError, match="--faults applies to Mode W"):
        api.frameworks(only=["bare"], modes=["A"], faults=True)


@pytest.mark.field
def test_real_frameworks_keep_their_documented_defaults():
    """Both SDKs retry twice. The AI SDK's agent stops at 20 steps, and pydantic-ai at 50."""
    names = "anthropic-sdk", "openai-sdk", "vercel-ai", "pydantic-ai"
    runs = dict(zip(names, run_faults([bundled()[name] for name in names]), strict=True))
    for sdk in names[:2]:
        assert summary(runs[sdk]) == {**PLAIN_LOOP, "rate-limit": (3, "raised")}
        assert runs[sdk]["rate-limit"].detail == "RateLimitError"
        assert runs[sdk]["bad-request"].detail == "BadRequestError"
    assert summary(runs["vercel-ai"]) == {
        "endless": (20, "returned"),
        "rate-limit": (3, "raised"),
        "bad-request": (1, "raised"),
        "tool-error": (2, "returned"),
    }
    assert summary(runs["pydantic-ai"])["endless"] == (50, "raised")
