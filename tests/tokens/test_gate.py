import pytest

from tare.errors import InputError
from tare.reporting import show
from tare.results import read_result, to_json
from tare.tokens.gate import TokenGate, compare
from tare.tokens.report.gate import gate_layout, render_gate
from tare.tokens.result import ScenarioResult, ScenarioSet, Standing, Tokens, TokensResult


@pytest.fixture
def saved(tmp_path):
    """Writes a run of one scenario, and returns its folder."""

    def write(name, stack, baseline=1000, host="claude-code", **keys):
        folder = tmp_path / name
        folder.mkdir()
        for mode, tokens, extra in (("baseline", baseline, {}), ("stack", stack, keys)):
            fields = {"id": "status", "status": "ok", "input_tokens": tokens or 0, **extra}
            result = TokensResult(
                mode=mode,
                host=host,
                token_source="estimated",
                savers={},
                standing=Standing(),
                totals=Tokens(tokens or 0),
                scenarios=(ScenarioResult(**fields),),
                workload=ScenarioSet(tree=name),
            )
            if tokens is not None:
                (folder / f"{mode}.json").write_text(to_json(result))
        return folder

    return write


@pytest.mark.parametrize(
    ("stack", "baseline", "worse_by", "tripped"),
    [
        (650, 1000, 5, False),
        (651, 1000, 5.1, True),
        (1200, 2000, 0, False),
        (500, 1000, -10, False),
    ],
)
def test_the_gate_is_on_points_of_saving(saved, stack, baseline, worse_by, tripped):
    gate = compare(saved("old", 600), saved("new", stack, baseline) / "stack.json", 0.05)
    assert (gate.worse_by, gate.tripped) == (worse_by, tripped)


def test_without_both_baselines_the_gate_is_on_the_total(saved):
    gate = compare(saved("old", 600), saved("new", 660, baseline=None))
    assert (gate.worse_by, gate.tripped, gate.old.saved_percent) == (10, True, None)
    assert "the tokens changed by +10.0%" in render_gate(gate)


def test_a_newly_lost_fact_trips_the_gate_whatever_is_saved(saved, capsys, tmp_path):
    facts = (("a.py",), ("<b>|",))
    old = saved("old", 600, facts=facts, lost_facts=facts[:1])
    gate = compare(old, saved("new", 100, facts=facts, lost_facts=facts))
    assert (gate.tripped, gate.newly_lost) == (True, {"status": (("<b>|",),)})
    show(gate_layout(gate))
    assert capsys.readouterr().out.startswith(
        "The gate tripped: the saving went from 40.0% to 90.0%"
    )
    assert "<b>" not in render_gate(gate)
    (tmp_path / "gate.json").write_text(to_json(gate))
    assert read_result(tmp_path / "gate.json", TokenGate) == gate


def test_a_fact_that_follows_the_tree_and_was_always_lost_is_no_news(saved):
    old, new = (saved(x, 600, facts=((x,),), lost_facts=((x,),)) for x in ("old", "new"))
    assert not compare(old, new).tripped


def test_a_newly_failed_scenario_trips_the_gate(saved):
    gate = compare(saved("old", 600), saved("new", 0, status="failed", reason="timed out"))
    assert (gate.tripped, gate.newly_failed) == (True, {"status": "timed out"})


def test_two_runs_in_which_every_scenario_failed_do_not_pass(saved, tare):
    finished = tare("compare", *(saved(x, 0, status="failed") for x in ("old", "new")))
    assert finished.returncode == 1
    assert finished.stdout.startswith("The gate tripped: no scenario succeeded in both runs")


@pytest.mark.parametrize(
    ("change", "cause"), [({"host": "raw"}, "host"), ({"action": "ls"}, r"scenarios \(status\)")]
)
def test_unlike_runs_are_refused(saved, change, cause):
    with pytest.raises(InputError, match=f"differ in {cause}"):
        compare(saved("old", 600), saved("new", 600, **change))
