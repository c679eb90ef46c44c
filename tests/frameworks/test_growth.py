from random import Random

import pytest
from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks.adapter import load_adapter
from tare.frameworks.growth import growth, parse_sweep
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.report import render
from tare.frameworks.report.warnings import warnings
from tare.frameworks.result import Dimension
from tare.frameworks.run import measure
from tests.frameworks.planted import TINY, plant

VALUES = [1, 50, 200]


def points(cost, random):
    noisy = [sorted(cost(x) * random.lognormvariate(0, 0.15) for _ in range(7)) for x in VALUES]
    return [Dimension("ms", x[3], random.sample(x, 7)) for x in noisy]


@pytest.mark.parametrize(
    ("cost", "worse"),
    [(lambda k: 5, False), (lambda k: 2 + 0.1 * k, False), (lambda k: 2 + 0.01 * k * k, True)],
)
def test_noise_neither_raises_nor_hides_the_warning(cost, worse):
    random = Random(0)
    found = [growth(VALUES, points(cost, random)).worse_than_linear for _ in range(200)]
    assert found.count(worse) >= 198


def test_the_cost_of_one_more_is_the_slope():
    found = growth([1, 50], [Dimension("ms", 2.1, [2.1]), Dimension("ms", 7, [7])])
    assert (found.per_unit, found.excess) == (pytest.approx(0.1), None)


@pytest.mark.slow
def test_a_planted_quadratic_adapter_is_told_from_a_linear_one(tmp_path):
    code = """
        def build(model, tools):
            time.sleep(0.1 * (len(tools) / 200) ** {power})
            return plain_build(model, tools)
    """
    field = [
        load_adapter(plant(tmp_path, name, code.format(power=power)))
        for name, power in (("straight", 1), ("squared", 2))
    ]
    result = measure(MatrixPlan(field, replace(TINY, trials=3), sweeps=[parse_sweep("K=1,50,200")]))
    flagged = [x.split()[0] for x in warnings(result) if "linearly with K on compose" in x]
    assert flagged == ["squared"]
    assert "One more tool" in render(result)


def test_values_may_come_in_any_order_and_spacing():
    assert parse_sweep(" T = 200, 1,50,").values == VALUES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("X=1,2", "unknown parameter"),
        ("K=5", "2 to 12 different"),
        ("K=1,many", "whole numbers"),
        ("T=1,201", "T must be from 1 to 200"),
        ("N=0,2", "N must be from 1"),
        ("K=1," + "9" * 5000, "whole numbers"),
    ],
)
def test_a_faulty_sweep_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_sweep(text)
