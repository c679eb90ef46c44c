"""Files from a release must open, whole, in every later one. Never edit those in released/."""

import json
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest

from tare import api, formats
from tare.frameworks.adapter import load_adapter
from tare.savers import select
from tare.tokens import scenarios
from tests.golden import check_golden

RELEASED = Path(__file__).with_name("released")
SCHEMAS = Path(__file__).parents[1] / "docs/schemas"
FILES = sorted(RELEASED.rglob("*.json"))


def holds(whole, part):
    """Later releases may add keys, and may drop or change none."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_this_version_has_a_released_file_of_every_kind():
    release = version("agent-tare")
    documents = [json.loads(path.read_text()) for path in (RELEASED / release).glob("*.json")]
    kinds = {x["kind"] for x in documents if x["tare_version"] == release}
    assert kinds == set(formats.KINDS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(RELEASED)))
def test_a_released_result_opens_whole_fits_its_schema_and_gives_a_report(path):
    document, result = json.loads(path.read_text()), api.load(path)
    assert holds(json.loads(api.to_json(result)), document)
    jsonschema.validate(document, formats.schema(document["kind"]))
    assert api.report(result).startswith("# ")


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_released_adapter_scenario_and_saver_files_open(release):
    assert load_adapter(release / "adapter").name == "adapter"
    assert scenarios.load(release / "scenarios.toml").scenarios
    assert [saver.role for saver in select([release / "saver.toml"])]


@pytest.mark.parametrize("kind", formats.KINDS)
def test_the_published_schema_is_that_of_the_result_type(kind):
    check_golden(SCHEMAS / f"{kind}.schema.json", api.to_json(formats.schema(kind)))


@pytest.mark.slow
def test_a_report_is_the_same_in_a_locale_that_is_not_utf_8(tare):
    result = RELEASED / "0.1.0/frameworks.json"
    in_ascii = tare("report", result, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert not in_ascii.stdout.isascii()
    assert in_ascii.stdout == tare("report", result).stdout


def test_results_of_two_kinds_make_no_report():
    mixed = [api.load(RELEASED / "0.1.0" / name) for name in ("audit.json", "frameworks.json")]
    with pytest.raises(api.InputError, match="one kind, not: audit, frameworks"):
        api.report(*mixed)


@pytest.mark.parametrize("name", ["sota-matrix.md", "sample/token-savings.md"])
def test_a_published_report_is_what_its_result_files_give(name):
    page = SCHEMAS.with_name("benchmarks") / name
    check_golden(page, api.report(*map(api.load, sorted(page.parent.glob("*.json")))))
