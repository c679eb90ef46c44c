import json

import pytest

from tare import api
from tare.prices import Prices
from tare.trial.judge import Run, read_runs
from tests.trial.judge.jobs import step, write_run

HEADER = "arm,task,cost_usd,solved\n"
STEP_USD = (100 * 3 + 2000 * 3.75 + 30_000 * 0.3 + 400 * 15) / 1e6
"""At Claude Sonnet 4.5's list prices."""


def from_csv(tmp_path, text):
    (tmp_path / "runs.csv").write_bytes(text.encode())
    return read_runs(tmp_path / "runs.csv", Prices())[0]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "rtk,a,0.25,1\nrtk,b,1250.5,0",
        '\ufeffArm,Task,Cost (USD),Solved\r\nrtk,a,$0.25,TRUE\r\nRtk,b,"$1,250.50",FALSE\r\n,,,',
        "sep=;\narm;task;cost_usd;solved\nrtk;a;0,25;1\nrtk;b;1.250,5;0\n",
        "Runs\n\nsolved\tby\ttask\tarm\tcost_usd\n1.0\tx\ta\trtk\t2.5E-01\n0\t\tb\trtk\t1250.5\n",
        HEADER + " rtk , a ,.25, yes\n" + HEADER + "rtk,b,1\u00a0250.5,no\nTotal,,1250.75,1\n",
    ],
)
def test_a_csv_is_read_as_spreadsheets_save_it(tmp_path, text):
    assert from_csv(tmp_path, text) == [Run("rtk", "a", 0.25, True), Run("rtk", "b", 1250.5, False)]


@pytest.mark.parametrize("cost", ["0", "0.000", "", "n/a"])
def test_no_run_is_free(tmp_path, cost):
    assert from_csv(tmp_path, f"{HEADER}rtk,a,{cost},1")[0].cost_usd is None


def test_a_fault_column_leaves_a_run_out(tmp_path):
    runs = from_csv(tmp_path, "arm,task,cost_usd,solved,fault\nrtk,a,1,,overloaded\nrtk,b,1,1,0")
    assert [run.fault for run in runs] == ["overloaded", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "arm,task,cost,solved\nrtk,a,1,1",
            "no column named cost_usd; line 1 has: arm, task, cost",
        ),
        ("", "the file is empty"),
        (HEADER, "no runs"),
        (HEADER + "rtk,a,-1,1", "line 2: cost_usd is '-1'"),
        (HEADER + "rtk,a,1e999,1", "line 2: cost_usd is '1e999'"),
        (HEADER + "rtk,a,1,0.5", "line 2: solved is '0.5'"),
        (HEADER + "rtk,a,0,25,1", "line 2 has more cells"),
        (HEADER + 'rtk,a,"1,250",1', "can be read in two ways"),
        (HEADER + 'rtk,a,0.5,1\nrtk,b,"0,5",1', "line 3: cost_usd is '0,5'"),
    ],
)
def test_a_bad_csv_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(api.InputError, match=cause):
        from_csv(tmp_path, text)


def test_a_run_is_priced_request_by_request_with_its_cache_writes(tmp_path):
    write_run(tmp_path, "a", "t", [step(), step(), step(0, 0, 0, 0, model="<synthetic>")])
    (run,), notes = read_runs(tmp_path, Prices())
    assert (run.cost_usd, run.requests, notes) == (pytest.approx(2 * STEP_USD), 2, [])


def test_totals_are_priced_with_a_note_and_never_as_one_long_request(tmp_path):
    write_run(tmp_path, "a", "t", [step(written=0)] * 20, trajectory=False)
    (run,), (note,) = read_runs(tmp_path, Prices())
    assert run.cost_usd == pytest.approx(20 * (STEP_USD - 2000 * 3.75 / 1e6))
    assert "only total tokens" in note


def test_an_unpriced_model_is_unknown_until_it_is_given_a_price(tmp_path):
    write_run(tmp_path / "job", "a", "t", [step(model="homemade")])
    with pytest.raises(api.InputError, match="No price is known for homemade"):
        read_runs(tmp_path / "job", Prices())
    write_run(tmp_path / "job", "b", "t", [step()])
    assert read_runs(tmp_path / "job", Prices())[0][0].cost_usd is None
    (tmp_path / "prices.toml").write_text(
        "[homemade]\ninput = 1\noutput = 2\ncache_read = 1\ncache_write = 1\n"
    )
    assert read_runs(tmp_path / "job", Prices.load(tmp_path / "prices.toml"))[0][0].cost_usd > 0


def test_arms_of_one_agent_and_model_are_told_apart(tmp_path):
    agents = {
        "baseline": {},
        "reasoning_effort=low": {"kwargs": {"reasoning_effort": "low"}},
        "mcp_servers=graph": {"mcp_servers": [{"name": "graph", "command": "one"}]},
        "mcp_servers=graph (2)": {"mcp_servers": [{"name": "graph", "command": "two"}]},
        "rtk": {"env": {"TARE_ARM": "rtk"}},
    }
    for number, agent in enumerate(agents.values()):
        for task in "ab":
            write_run(tmp_path, f"{task}{number}", task, [step()], agent=agent)
    assert [run.arm for run in read_runs(tmp_path, Prices())[0]] == [*agents, *agents]


@pytest.mark.parametrize(
    ("error", "reward", "ended"),
    [
        (None, 1, (True, False, "")),
        (None, 0.5, (False, False, "")),
        ("AgentTimeoutError", 1, (False, True, "")),
        ("ContextWindowExceededError", 0, (False, False, "")),
        ("VerifierTimeoutError", None, (False, False, "")),
        ("ApiOverloadedError", 0, (False, False, "ApiOverloadedError")),
        ("UnknownApiError", 0, (False, False, "UnknownApiError")),
        (None, None, (False, False, "not graded")),
    ],
)
def test_only_an_arms_own_trouble_is_its_failure(tmp_path, error, reward, ended):
    write_run(tmp_path, "a", "t", [step()], error=error, reward=reward)
    (run,), _ = read_runs(tmp_path, Prices())
    assert (run.solved, run.timed_out, run.fault) == ended
    assert run.cost_usd == pytest.approx(STEP_USD)


def test_unfinished_and_damaged_runs_are_counted(tmp_path):
    (tmp_path / "result.json").write_text(json.dumps({"n_total_trials": 3}))
    with pytest.raises(api.InputError, match="not a finished Harbor job"):
        read_runs(tmp_path, Prices())
    write_run(tmp_path, "a", "t", [step()])
    (write_run(tmp_path, "b", "t", [step()]) / "result.json").unlink()
    (write_run(tmp_path, "c", "t", [step()]) / "result.json").write_text("{")
    runs, notes = read_runs(tmp_path, Prices())
    assert (len(runs), notes) == (1, ["2 runs could not be read. The first: b has not finished."])
