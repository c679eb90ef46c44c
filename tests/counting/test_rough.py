from pathlib import Path

import pytest

from tare.counting import tokenizer
from tare.counting.rough import rough_count

RELEASED = Path(__file__).parents[1] / "released/0.1.0"


@pytest.mark.parametrize("path", [RELEASED / "adapter/adapter.py", RELEASED / "scenarios.toml"])
def test_it_is_near_the_tokenizer(path):
    text = path.read_text()
    assert rough_count(text) == pytest.approx(tokenizer().count(text), rel=0.1)
