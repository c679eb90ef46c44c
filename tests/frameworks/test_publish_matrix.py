"""The specification's command never replaces the published matrix with a smaller one."""

import runpy
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.frameworks.faults.result import FaultRun
from tare.frameworks.result import Series, Sweep
from tare.frameworks.workload import Workload
from tare.results import to_json
from tests.frameworks.planted import made_up_result, made_up_row

SCRIPT = Path(__file__).parents[2] / "benchmarks/scripts/publish_matrix.py"
publish = runpy.run_path(str(SCRIPT))["publish"]

STUB = made_up_row("one", [1.0])
CLIENT = made_up_row("one", [2.0], mode="W", faults={"endless": FaultRun(50, "raised")})
RIVAL = made_up_row("two", [3.0])
FAILED = made_up_row("three", [], status="failed")
SWEEP = Sweep("K", [1, 50], [Series([STUB, STUB])])
FULL = made_up_result(STUB, CLIENT, RIVAL, FAILED, load_agents=200, sweeps=[SWEEP])


def with_client(**fields):
    return {"results": [STUB, replace(CLIENT, **fields), RIVAL]}


@pytest.fixture
def offer(tmp_path):
    """Offer a result in place of the published one. Returns whether it took that place."""

    def offer(new, old=None):
        texts = {"new.json": to_json(new), "new.md": "new", "old.md": "old"}
        texts["old.json"] = to_json(FULL) if old is None else old
        for name, text in texts.items():
            (tmp_path / name).write_text(text, "utf-8")
        publish(tmp_path / "new.json", tmp_path / "old.json")
        now = [(tmp_path / name).read_text("utf-8") for name in ("old.json", "old.md")]
        assert now in ([texts["old.json"], "old"], [texts["new.json"], "new"])
        return now[1] == "new"

    return offer


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"results": [STUB, CLIENT]}, "lacks a result for two in Mode A"),
        ({"results": [STUB, RIVAL]}, "lacks a result for one in Mode W"),
        (with_client(status="failed"), "lacks a result for one in Mode W"),
        (with_client(dimensions={}), "dispatch for one in Mode W, and more"),
        (with_client(faults={}), "lacks the fault endless"),
        (with_client(faults={"endless": FaultRun(0, "unknown")}), "lacks the fault endless"),
        ({"sweeps": []}, "lacks K=1 for one"),
        ({"workload": Workload(trials=6)}, "--trials 6, and not 7"),
        ({"workload": Workload(warmup=0)}, "--warmup 0, and not 3"),
        ({"workload": Workload(K=3)}, "K=3"),
        ({"load_agents": 4}, "a load of 4"),
        ({"partial": True}, "did not finish"),
    ],
)
def test_a_smaller_matrix_is_not_published(offer, capsys, change, reason):
    assert not offer(replace(FULL, **change))
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"workload": Workload(trials=8)},
        {"results": [*FULL.results, made_up_row("four", [1.0])]},
        {"results": [STUB, CLIENT, RIVAL]},
    ],
)
def test_a_matrix_that_holds_as_much_is_published(offer, change):
    assert offer(replace(FULL, **change))


def test_one_version_of_a_framework_does_not_stand_for_two(offer):
    both = replace(FULL, results=[*FULL.results, replace(RIVAL, version="2.0")])
    assert not offer(FULL, to_json(both))


def test_a_published_file_that_cannot_be_read_stays(offer, capsys):
    assert not offer(FULL, "<<<<<<< HEAD")
    assert "cannot be compared" in capsys.readouterr().err
