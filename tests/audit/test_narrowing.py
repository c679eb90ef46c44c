from datetime import date, datetime

import pytest

from tare.audit.run import audit
from tare.errors import InputError
from tests.audit.rows import count, one_call, opening, reply, totals, used, write

JULY = "2026-07-10T12:00:00Z"


@pytest.fixture
def history(tmp_path):
    write(tmp_path / "projects/-src-shop/a.jsonl", reply("m", 1), reply("n", 10, timestamp=JULY))
    write(tmp_path / "projects/x/b.jsonl", reply("o", 100, cwd="/src/shop-front", sessionId="t"))
    write(tmp_path / "sessions/c.jsonl", *opening(), count("01:00.000", used(1000)))
    return tmp_path


@pytest.mark.parametrize(
    ("options", "input_tokens"),
    [
        ({"since": date(2026, 7, 1)}, 1010),
        ({"since": date(2030, 1, 1)}, 0),
        ({"until": date(2026, 7, 9)}, 101),
        ({"since": date(2026, 7, 1), "until": date(2026, 7, 11)}, 10),
        ({"until": date.max}, 1111),
        ({"project": "shop"}, 11),
        ({"project": "Shop/"}, 11),
        ({"project": "-src-shop"}, 11),
        ({"project": "/src/shop"}, 11),
        ({"project": "/src"}, 1111),
        ({"project": "api"}, 1000),
        ({"project": "shop", "since": date(2026, 7, 1)}, 10),
    ],
)
def test_narrowing(history, options, input_tokens):
    assert totals(history, **options)[0] == input_tokens


def test_an_unknown_project_suggests_the_nearest(history):
    with pytest.raises(InputError, match="unknown project 'shap'; did you mean 'shop'"):
        totals(history, project="shap")


def test_an_earlier_result_is_charged_only_for_the_requests_since(tmp_path):
    *earlier, last = one_call("ls", "x" * 4000)
    write(tmp_path / "a.jsonl", *earlier, last | {"timestamp": JULY})
    (bash,) = audit([tmp_path], since=date(2026, 7, 1), replay=False).attribution.tools
    assert bash.carried.tokens == 1000


def test_until_includes_its_day(history):
    day = datetime.fromisoformat(JULY).astimezone().date()
    assert totals(history, since=day, until=day)[0] == 10
