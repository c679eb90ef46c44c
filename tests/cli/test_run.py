import re
from pathlib import Path

from click.testing import CliRunner
from msgspec.structs import replace

from tare import api, cli

PUBLISHED = Path(__file__).parents[2] / "docs/benchmarks"
DEFAULTS = ("bare", "bare-node", "autogen", "crewai", "langgraph", "ruflo")


def test_both_answers_fit_one_screen(monkeypatch, tmp_path):
    matrix = api.load(PUBLISHED / "sota-matrix.json")
    rows = tuple(x for x in matrix.rows_in("A") if x.framework in DEFAULTS)
    arms = [api.load(PUBLISHED / "sample" / name) for name in ("baseline.json", "stack.json")]
    monkeypatch.setattr(api, "frameworks", lambda **_: replace(matrix, results=rows, sweeps=()))
    monkeypatch.setattr(api, "tokens", lambda **_: arms)
    monkeypatch.chdir(tmp_path)
    printed = CliRunner().invoke(cli.tare, ["run"], catch_exceptions=False).stdout
    lines = printed.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100, printed
    assert all(name in printed for name in (*DEFAULTS, "rtk", "real work", "token-savings.md"))
    words = " ".join(printed.split())
    assert re.search(r"over these 22 scenarios\. On four teams' real work it [^.]+tools\.", words)
