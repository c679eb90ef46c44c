import json
from pathlib import Path

import pytest

from tests.audit.rows import reply, write

RELEASED = Path(__file__).parents[1] / "released/0.1.0/audit.json"


@pytest.fixture
def audits(tare, tmp_path):
    """June's second request pays for the first again, and July's reads it."""

    def month(number, read):
        day, session = f"2026-{number}-10T12", {"sessionId": number}
        first = reply(f"a{number}", 0, 0, write=50_000, timestamp=f"{day}:00:00Z", **session)
        counts = {"read": read, "write": 50_000 - read}
        return first, reply(f"b{number}", 0, 0, **counts, timestamp=f"{day}:20:00Z", **session)

    write(tmp_path / "a.jsonl", *month("06", 0), *month("07", 50_000))
    for flag, out in ("--until", "before.json"), ("--since", "after.json"):
        assert not tare("audit", ".", "--no-replay", flag, "2026-06-30", "--out", out).returncode


def test_each_share_stands_before_and_after(tare, audits):
    finished = tare("compare", "before.json", "after.json")
    assert finished.returncode == 0
    assert "fell from 46.0% to 0.0%" in finished.stdout.splitlines()[0]  # 1.15 of 2.50
    assert "unpaired" in finished.stdout and "periods overlap" not in finished.stdout
    assert tare("compare", "after.json", "before.json").returncode == 0


@pytest.mark.slow
def test_an_audit_from_before_the_actions_is_not_recorded(tare, audits):
    finished = tare("compare", RELEASED, "after.json", "--json")
    assert finished.returncode == 0
    assert [x["before"] for x in json.loads(finished.stdout)["actions"]] == [None] * 5
