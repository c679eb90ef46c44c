import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.dimensions import COLD_START, RSS, TURN, DimensionInfo
from tare.frameworks.report import print_summary, render, render_platforms, standings
from tare.frameworks.result import CpuUse, Dimension, Series, Sweep, WireFigures
from tare.frameworks.workload import Workload
from tests.frameworks.planted import DIMENSIONS, made_up_result, made_up_row
from tests.golden import check_golden

GOLDEN = Path(__file__).with_name("golden")
STEADY = [1, 1.02, 0.99, 1.01, 0.98, 1.03, 1]
HOSTILE = "a|b `c` <script> [red] \x1b[31m"


def scaled(factor, level=()):
    return lambda dimension: [10 * (1 if dimension in level else factor) * x for x in STEADY]


QUICK = made_up_row("quick", scaled(1), packages={"quick": "1.0"}, caveats=("Cache is off.",))
SLOW = made_up_row(
    "slow", scaled(3, level=[RSS]), packages={"slow": "1.0"}, call_outs={"prices.invalid": 8}
)
FULL = made_up_result(
    QUICK,
    SLOW,
    made_up_row("helped", [5, 9, 2, 7, 3, 5, 40], own_loop="It has none.", idle_cpu_share=0.5),
    made_up_row("bare", scaled(0.01), floor=True, model_requests={TURN: 2, "conversation": 6}),
    made_up_row("broken", None, status="failed", reason=HOSTILE),
    replace(QUICK, mode="W", wire=WireFigures("openai", 1500, 1000, 0.2)),
    cpu=CpuUse(100, 2, 1, 98, 60),
    sweeps=[
        Sweep(
            "T",
            [1, 50, 200],
            [
                Series(
                    [
                        made_up_row("slow", scaled(x, set(DIMENSIONS) - {"conversation"}))
                        for x in (1, 25, 400)
                    ]
                )
            ],
        )
    ],
)


def test_the_report_matches_the_golden_one():
    check_golden(GOLDEN / "matrix.md", render(FULL))


def test_the_terminal_gives_the_verdicts_and_keeps_text_as_text(capsys):
    print_summary(FULL)
    out, err = capsys.readouterr()
    assert out.startswith("quick 1.0 adds 10.0 ms to a conversation.")
    assert "broken failed in Mode A: a|b `c` <script> [red]" in out
    assert "\x1b" not in out
    for warning in ("machine was busy", "while it waited", "worse than linear"):
        assert warning in err
    assert "Unstable samples" in render(FULL)


def test_one_machine_never_says_sota():
    assert "SOTA" not in render(FULL)
    assert not any(standing.sota for standing in standings([FULL]))


def test_a_partial_result_says_so_first():
    partial = made_up_result(made_up_row("quick", [1, 2]), partial=True)
    assert "Partial result: the run stopped early. Rounds finished: 2 of 7" in render(partial)


def claims(*results):
    return {standing.dimension: standing.sota for standing in standings(results) if standing.sota}


def on_mac(*rows, **fields):
    return made_up_result(*rows, platform="darwin-arm64", **fields)


def test_sota_needs_the_same_clear_winner_on_both_platforms():
    level_start = made_up_row("slow", scaled(3, level=[COLD_START]), packages={"slow": "1.0"})
    machines = made_up_result(QUICK, SLOW), on_mac(QUICK, level_start)
    assert claims(*machines)[TURN] == "quick 1.0"
    assert not {COLD_START, RSS} & set(claims(*machines))
    check_golden(GOLDEN / "platforms.md", render_platforms(machines))


@pytest.mark.parametrize(
    "other",
    [
        made_up_result(QUICK, SLOW, platform="linux-arm64"),
        on_mac(QUICK, SLOW, partial=True),
        on_mac(QUICK, made_up_row("another", scaled(3))),
    ],
)
def test_no_claim_without_both_platforms_whole_runs_and_the_same_rivals(other):
    assert claims(made_up_result(QUICK, SLOW), other) == {}


@pytest.mark.parametrize(
    ("other", "cause"),
    [(on_mac(QUICK, workload=Workload(K=5)), "unlike workloads"), (FULL, "two results are from")],
)
def test_unlike_results_are_not_merged(other, cause):
    with pytest.raises(InputError, match=cause):
        render_platforms([FULL, other])


def test_unlike_loads_are_not_merged():
    with pytest.raises(InputError, match=r"a load of 5 against .* a load of 200"):
        render_platforms([made_up_result(QUICK, load_agents=5), on_mac(QUICK, load_agents=200)])


def test_two_that_leave_the_rest_behind_are_named_in_the_headline():
    twins = QUICK, made_up_row("quick-latest", scaled(1), packages={"quick": "1.0"})
    slow = made_up_row("slow", scaled(30, level=[RSS]))
    page = render(made_up_result(*twins, slow))
    said = "quick 1.0 and quick-latest 1.0 add the least time to a turn, 10.0 ms"
    assert f"{said} (too close to call)." in page


def test_leaders_that_are_too_close_to_call_get_a_range_and_not_the_best_ones_time():
    close = made_up_row("close", scaled(1.01))
    page = render(made_up_result(QUICK, close, made_up_row("slow", scaled(30))))
    assert "add the least time to a turn, 10.0 ms to 10.1 ms (too close to call)." in page


@pytest.mark.parametrize("trials", [1, 2, 3])
def test_too_few_trials_are_never_called_close(trials):
    rows = made_up_row("a", [1, 9, 0.1][:trials]), made_up_row("b", [155, 99, 200][:trials])
    page = render(made_up_result(*rows))
    assert "**There were too few trials to judge" in page
    assert not re.search(r"\btie\b|too close", page)


def test_a_report_takes_its_dimensions_from_the_result():
    row = replace(QUICK, dimensions={**QUICK.dimensions, "later": Dimension("J", 3, [3])})
    result = made_up_result(row)
    result = replace(
        result, dimensions=(*result.dimensions, DimensionInfo("later", "J", "heat", "Warm."))
    )
    assert "| heat, J |" in render(result)


def test_the_default_field_fits_one_screen_in_plain_words(capsys):
    rows = [made_up_row(f"framework-{n}", scaled(n), packages={"x": "1"}) for n in range(1, 7)]
    print_summary(made_up_result(*rows, *(replace(x, mode="W") for x in rows)))
    out = capsys.readouterr().out
    assert len(out.splitlines()) <= 20
    assert max(map(len, out.splitlines())) <= 100
    assert "Mode" not in out and TURN not in out
