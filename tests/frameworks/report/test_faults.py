"""The report's section on faults, and the phrase for the worst."""

import msgspec
import pytest

from tare.frameworks.faults.result import FAULTS, FaultRun
from tare.frameworks.report import render
from tare.frameworks.report.faults import worst_fault
from tare.frameworks.result import FrameworksResult
from tare.results import to_json
from tests.frameworks.planted import made_up_result, made_up_row

ORDERLY = (20, "returned"), (3, "raised", "RateLimitError"), (1, "raised", "E"), (2, "returned")


def row_with(changed=(), has_defaults=True):
    cells = dict(zip(FAULTS, ORDERLY, strict=True)) | dict(changed)
    faults = {name: FaultRun(*cell, has_defaults=has_defaults) for name, cell in cells.items()}
    return made_up_row("mine", [1.0], mode="W", faults=faults)


@pytest.mark.parametrize(
    ("changed", "phrase"),
    [
        ({}, "loops 20 times"),
        ({"rate-limit": (27, "raised")}, "27 tries on a 429"),
        ({"endless": (200, "stopped")}, "loops 200+ times"),
        ({"bad-request": (200, "stopped")}, "200+ tries on a 400"),
        ({"rate-limit": (9, "stopped")}, "runs on after a 429"),
        ({"bad-request": (1, "returned")}, "no error on a 400"),
        ({"endless": (200, "stopped"), "rate-limit": (1, "hung")}, "hangs on a 429"),
        ({"tool-error": (1, "crashed")}, "crashes on a tool error"),
        ({"endless": (0, "unknown")}, "unknown on a loop"),
    ],
)
def test_the_worst_fault(changed, phrase):
    assert worst_fault(row_with(changed)) == phrase


def test_an_adapter_s_own_limits_are_not_blamed_on_its_framework():
    row = row_with({"endless": (200, "stopped")}, has_defaults=False)
    assert worst_fault(row) == "adapter: loops 200+ times"
    assert "these are the adapter's limits" in render(made_up_result(row))
    assert "adapter's limits" not in render(made_up_result(row_with()))


def test_an_adapter_s_own_loop_is_not_blamed_on_its_framework():
    row = msgspec.structs.replace(row_with({"endless": (200, "stopped")}), own_loop="It has none.")
    assert worst_fault(row) == "3 tries on a 429"
    assert "only the 429 and the 400 test the framework" in render(made_up_result(row))


def test_the_section_reads_the_same_from_a_file():
    row = row_with({"endless": (1, "hung", "silent"), "bad-request": (1, "crashed", "status 3")})
    result = made_up_result(row)
    report = render(result)
    assert "| mine | 1, hung | 3, raised RateLimitError | 1, crashed | 2, returned |" in report
    assert "- mine on a 400 (crashed): status 3" in report
    assert render(msgspec.json.decode(to_json(result), type=FrameworksResult)) == report


def test_without_faults_there_is_no_key_and_no_section():
    result = made_up_result(row := made_up_row("mine", [1.0], mode="W"))
    assert worst_fault(row) is None
    assert "faults" not in msgspec.json.decode(to_json(result))["results"][0]
    assert "## Faults" not in render(result)
