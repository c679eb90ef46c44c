from pathlib import Path

import psutil
import pytest

from tare import api
from tare.frameworks.adapter import BUNDLED
from tare.frameworks.proof import Disproved, prove_chunks
from tare.frameworks.report import print_summary, render
from tare.frameworks.verdicts import ranking
from tests.frameworks.planted import plant

RELEASED = Path(__file__).parents[1] / "released/0.1.0/adapter"
NEW = {"stream-conversation", "stream-chunk", "first-chunk", "load-delay", "load-memory"}
SIZES = {"N": 1, "K": 3, "T": 1, "trials": 1, "warmup": 1}


def around(body):
    """The floor, with each chunk passing through `body` on its way to `on_chunk`."""
    return f"""
plain_streaming = build_streaming
def build_streaming(model, tools, on_chunk):
    ballast = b"x" * (globals().get("MIB", 0) << 20)
    def passing(text, kept=ballast):
        {body}
    return plain_streaming(model, tools, passing)
"""


SPINS = """end = time.thread_time() + 0.0005
        while time.thread_time() < end: pass
        on_chunk(text)"""
WAITS = """time.sleep(0.3) if text.startswith("done") else None
        time.sleep(1.2) if "load0x49" in text else None
        on_chunk(text)"""
ASYNC = """
import asyncio
plain_streaming = build_streaming
def build_streaming(model, tools, on_chunk):
    run = plain_streaming(model, tools, on_chunk)
    return lambda: asyncio.to_thread(run)
"""
PRETENDS = """
def build_streaming(model, tools, on_chunk):
    def ask(messages, schemas):
        content = model(messages, schemas)
        for word in content[0].get("text", "").split():
            on_chunk(word)
        return content
    return build(ask, tools)
"""
ADAPTERS = {
    "spins": "MIB = 20" + around(SPINS),
    "waits": around(WAITS),
    "async": ASYNC,
    "old": "del build_streaming",
    "drops": around('"x7" in text or on_chunk(text)'),
    "drops-under-load": around('"load2x49" in text or on_chunk(text)'),
    "pretends": PRETENDS,
    "hands-objects": around("on_chunk({'text': text})"),
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streaming")
    adapters = [plant(folder, name, code) for name, code in ADAPTERS.items()]
    floors = [BUNDLED / "bare", BUNDLED / "bare-node"]
    return api.frameworks(adapters=[*adapters, *floors, RELEASED], stream=True, load=3, **SIZES)


@pytest.fixture
def rows(result):
    return {row.framework: row for row in result.results}


def over_the_floor(rows, name, dimension):
    return rows[name].dimensions[dimension].median - rows["bare"].dimensions[dimension].median


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bare", "bare-node", "async"])
def test_the_new_dimensions_join_the_row_of_mode_w(rows, name):
    assert (rows[name].mode, rows[name].reason, rows[name].gaps) == ("W", None, ())
    assert len(set(rows[name].dimensions) - NEW) == len(rows[name].dimensions) - 5 == 7
    assert 0 < rows[name].load.gateway_cpu_share < 1


def test_planted_cpu_for_each_chunk_and_memory_for_each_agent_are_recovered(rows):
    assert over_the_floor(rows, "spins", "stream-chunk") == pytest.approx(0.5, abs=0.15)
    assert over_the_floor(rows, "spins", "stream-conversation") == pytest.approx(25, abs=8)
    assert over_the_floor(rows, "spins", "load-memory") == pytest.approx(20, abs=1)


def test_waits_count_as_delay_and_not_as_cpu(rows):
    assert rows["waits"].dimensions["first-chunk"].median >= 300
    assert rows["waits"].dimensions["load-delay"].median >= 1200
    assert over_the_floor(rows, "waits", "stream-chunk") < 0.2


def test_the_models_own_time_is_no_delay(rows):
    assert rows["bare"].dimensions["load-delay"].median < 1580  # which the model alone takes


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("drops", "invalid", "chunk 8 of a reply did not reach the caller"),
        ("drops-under-load", "invalid", "the caller got 49 of a reply's 50 chunks"),
        ("pretends", "invalid", "did not ask the model for a stream"),
    ],
)
def test_every_chunk_of_every_conversation_is_proved(rows, name, status, reason):
    assert (rows[name].status, rows[name].dimensions) == (status, {})
    assert reason in rows[name].reason


def test_a_crash_in_a_stream_blanks_only_the_dimensions_that_stream(result, rows):
    row = rows["hands-objects"]
    assert (row.status, len(row.dimensions), set(row.failures)) == ("ok", 7, NEW)
    assert "on_chunk() takes a chunk's text, not a dict" in row.failures["first-chunk"]
    assert row.bill and not row.capacity


@pytest.mark.parametrize(
    "heard",
    [
        ["load0x1", "load0x0"],
        ["load0x0 load0x1"],
        ["load0x0", "load0x0 load0x1"],
        ["load0x0", "load1x1"],
        ["load0x0", "load0x1", "load0x1"],
    ],
)
def test_chunks_that_are_swapped_joined_repeated_or_anothers_are_no_proof(heard):
    with pytest.raises(Disproved):
        prove_chunks([(text, 0) for text in heard], ["load0x0", "load0x1"])


def test_other_text_is_passed_over():
    assert prove_chunks([("", 1), ("Action:", 2), ("done load0x0", 3)], ["load0x0"]) == 3


def test_an_adapter_that_cannot_stream_is_said_so_and_unranked_under_load(result, rows):
    assert set(rows["old"].dimensions) & NEW == NEW - {"stream-chunk", "first-chunk"}
    assert "old does not stream: its adapter has no build" in render(result)
    found = ranking(result.results, "load-delay")
    assert {x.framework for x in found.leaders + found.others} == {"spins", "waits", "async"}
    assert rows["adapter"].status == "unavailable"


def test_the_terminal_shows_them_in_plain_words(result, capsys):
    print_summary(result)
    assert "Agents a core" in capsys.readouterr().out


def test_children_that_would_not_fit_in_memory_are_never_started(tmp_path, monkeypatch):
    code = "import subprocess\nchild = subprocess.Popen(['sleep', '60'])\ntime.sleep(0.2)"
    memory = psutil.virtual_memory()._replace(available=1 << 20)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    [row] = api.frameworks(adapters=[plant(tmp_path, "forks", code)], load=200, **SIZES).results
    assert (row.status, set(row.dimensions) & NEW) == ("ok", {"stream-conversation"})
    assert "Try fewer agents" in row.gaps[0]
