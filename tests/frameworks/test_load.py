"""A shared client, what stays outside the load's timer, and the agents that one core holds."""

import pytest
from msgspec.structs import replace

from tare import api
from tare.frameworks import load
from tare.frameworks.report import render
from tests.frameworks.planted import plant

pytestmark = pytest.mark.slow

SIZES = {"N": 1, "K": 3, "T": 1, "trials": 1, "warmup": 1}
# A client of 30 MiB that any thread may use, and that takes two seconds at its first stream.
HEAVY_CLIENT = """
plain_client = client_model
def client_model(endpoint):
    ballast, used = b"x" * (30 << 20), []
    def ask(messages, schemas, on_chunk=None, kept=ballast):
        if on_chunk and not used:
            time.sleep(2)
            used.append(True)
        return plain_client(endpoint)(messages, schemas, on_chunk)
    return ask
"""
SAME_TOOLS = """
plain_streaming, first = build_streaming, []
def build_streaming(model, tools, on_chunk):
    first.append(tools[-1].description)
    tools[-1].description = first[0]
    return plain_streaming(model, tools, on_chunk)
"""


def spending(seconds, under_load=1):
    """Each conversation takes that much CPU, or a multiple of it when others are under way."""
    return f"""
import asyncio
plain_streaming = build_streaming
def build_streaming(model, tools, on_chunk):
    run = plain_streaming(model, tools, on_chunk)
    factor = {under_load} if "agent load" in tools[-1].description else 1
    async def spend():
        end = time.thread_time() + {seconds} * factor
        while time.thread_time() < end: pass
        await asyncio.to_thread(run)
    return spend
plain_client = client_model
def client_model(endpoint):
    return lambda *request: plain_client(endpoint)(*request)
"""


def rows_under_load(agents, *adapters, **sizes):
    result = api.frameworks(adapters=adapters, load=agents, **SIZES | sizes)
    return result, {row.framework: row for row in result.results}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    return rows_under_load(
        4,
        plant(folder, "shared", HEAVY_CLIENT, "shares_client = true"),
        plant(folder, "own", HEAVY_CLIENT),
        plant(folder, "same-tools", HEAVY_CLIENT + SAME_TOOLS, "shares_client = true"),
    )


def test_a_shared_client_is_no_agents_memory(small):
    result, rows = small
    assert rows["shared"].dimensions["load-memory"].median < 5
    assert rows["own"].dimensions["load-memory"].median == pytest.approx(30, abs=3)
    assert "Each agent had its own client in own." in render(result)


@pytest.mark.parametrize("name", ["shared", "own"])
def test_what_a_client_builds_on_first_use_is_outside_the_timer(small, name):
    assert small[1][name].dimensions["load-delay"].median < 2000


def test_agents_on_one_client_must_still_be_told_apart(small):
    assert small[1]["same-tools"].status == "invalid"


def test_a_load_smaller_than_a_core_holds_checks_nothing(small):
    result, rows = small
    assert rows["shared"].capacity.checks == ()
    assert not rows["shared"].capacity.confirmed
    assert "not run: needs a larger load" in render(result)


def test_a_real_load_exposes_a_figure_that_is_too_high(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "CHECK_LENGTH", 1)
    adapter = plant(tmp_path, "liar", spending(0.3, under_load=4), "shares_client = true")
    monkeypatch.setattr(load.LoadBenchmark, "run_alone", lambda _: None)
    result, rows = rows_under_load(8, adapter)
    capacity = rows["liar"].capacity
    assert capacity.agents_per_core == pytest.approx(1.58 / 0.3, rel=0.2)
    assert [check.queued for check in capacity.checks] == [True, True]
    assert "it holds fewer" in render(result) and "| 5? |" in render(result)
    checks = replace(capacity.checks[0], queued=False), capacity.checks[1]
    assert replace(capacity, checks=checks).confirmed and not capacity.confirmed


def test_a_framework_that_only_queues_sits_out_the_later_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "MOST_QUEUE_SECONDS", 0.05)
    adapter = plant(tmp_path, "queues", spending(0.1), "shares_client = true")
    samples = {
        x: len(y.samples)
        for x, y in rows_under_load(2, adapter, trials=2)[1]["queues"].dimensions.items()
    }
    assert (samples["load-delay"], samples["stream-conversation"]) == (1, 2)
