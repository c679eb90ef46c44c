"""Loading what a bill is made of."""

import json
from pathlib import Path

import msgspec
import pytest

from tare.errors import InputError
from tare.evidence import band_of, load_mix, reference_mix

RELEASED = Path(__file__).parents[1] / "released/0.1.0"


def test_a_mix_is_loaded_from_an_audit(tmp_path):
    mix = reference_mix()
    audit = {"kind": "audit", "schema_version": 1, "mix": msgspec.to_builtins(mix)}
    (path := tmp_path / "audit.json").write_text(json.dumps(audit))
    assert load_mix(path) == mix


@pytest.mark.parametrize("name", ["audit.json", "frameworks.json"])
def test_a_result_without_a_mix_says_how_to_make_one(name):
    with pytest.raises(InputError, match="make one with `tare audit"):
        load_mix(RELEASED / name)


def test_a_size_falls_in_the_band_that_starts_at_or_below_it():
    assert [band_of(x) for x in (0, 99.9, 100, 10**6)] == [0, 0, 100, 10_000]
