"""The vendor's SDK, timed inside a framework's own process."""

import shutil

import pytest

from tare import api
from tare.frameworks.adapter import BUNDLED
from tare.frameworks.report import render
from tests.frameworks.planted import plant

SIZES = {"N": 1, "K": 3, "T": 2, "trials": 1, "warmup": 1}
TWICE_AS_LONG = """
import time
sdk_build = build
def build(model, tools):
    run = sdk_build(model, tools)
    def doubled():
        start = time.perf_counter()
        run()
        time.sleep(time.perf_counter() - start)
    return doubled
"""


@pytest.mark.field
def test_a_framework_that_doubles_the_sdks_time_owes_it_about_half(tmp_path):
    folder = shutil.copytree(BUNDLED / "anthropic-sdk", tmp_path / "doubles")
    (folder / "adapter.toml").write_text('packages = ["anthropic"]\nsdk = "anthropic"')
    (folder / "adapter.py").write_text((folder / "adapter.py").read_text() + TWICE_AS_LONG)
    result = api.frameworks(adapters=[folder], modes=["W"], **SIZES)
    [row] = result.results
    assert (row.sdk.package, row.sdk.version) == ("anthropic", row.version)
    assert 0.2 < row.sdk.share < 0.8
    assert f"| anthropic {row.version} |" in render(result)


def test_an_sdk_that_is_not_installed_costs_only_its_own_cell(tmp_path):
    adapter = plant(tmp_path, "claims", toml='sdk = "openai"')
    [row] = api.frameworks(adapters=[adapter], modes=["W"], **SIZES).results
    assert (row.status, row.sdk, len(row.dimensions)) == ("ok", None, 7)
    assert "No module named 'openai'" in row.failures["sdk-conversation"]
