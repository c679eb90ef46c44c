"""What was paid, held against the real ccusage."""

import json
from pathlib import Path

import pytest

from tare import environments, processes
from tare.audit.run import audit
from tare.isolation import isolate
from tests.audit.rows import (
    SAMPLES,
    claude,
    count,
    counts,
    needs_samples,
    opening,
    reply,
    totals,
    used,
    write,
)  # fmt: skip

LOCK = Path(__file__).parents[2] / "benchmarks/speed/ccusage"
SIDE = {"isSidechain": True, "agentId": "x"}
HOUR = {"cache_creation": {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 100}}
ADVICE = {"type": "advisor_message", "model": "claude-opus-4-8"}
ADVISED = {"iterations": [{**ADVICE, "input_tokens": 1000, "output_tokens": 100}]}

CLAUDE_CODE = {
    "usage that grows": (
        {"a": [reply("m", output=9), reply("m", output=9), reply("m", output=159)]},
        (10, 0, 0, 159),
    ),
    "the largest is not last": ({"a": [reply("m", 100, 9), reply("m", 1, 20)]}, (100, 0, 0, 9)),
    "a side chain's copy": (
        {
            "a": [reply("m", requestId="1")],
            "a/subagents/x": [reply("m", 500, requestId="2", **SIDE)],
        },
        (10, 0, 0, 1),
    ),
    "a resumed session's copy": (
        {"a": [reply("m", requestId="1")], "b": [reply("m", 10, 7, requestId="1", sessionId="t")]},
        (10, 0, 0, 7),
    ),
    "a gateway that reuses an id": (
        {"a": [reply("m", requestId="1"), reply("m", requestId="2")]},
        (20, 0, 0, 2),
    ),
    "a host's own notice": (
        {"a": [reply("m"), reply("n", 0, 0, model="<synthetic>")]},
        (10, 0, 0, 1),
    ),
    "writes kept for an hour": (
        {"a": [reply("m", write=120, read=7, usage=HOUR)]},
        (10, 120, 7, 1),
    ),
    "fast mode": (
        {"a": [reply("m", 1000, model="claude-opus-4-8", usage={"speed": "fast"})]},
        (1000, 0, 0, 1),
    ),
    "an advisor": (
        {"a": [reply("m", usage=ADVISED), reply("m", usage=ADVISED)]},
        (1010, 0, 0, 101),
    ),
    "a subagent in progress rows": (
        {"a": [claude("progress", data={"type": "agent_progress", "message": reply("m")})]},
        (10, 0, 0, 1),
    ),
}

A, B, C = used(100), used(1000), used(10_000)
AB, ABC = used(1100, output=2), used(11_100, output=3)
PARENT = [*opening("p"), count("01:00.000", A, A), count("01:09.000", B, AB)]
INHERITED = [count("05:00.000", A, A), count("05:00.010", B, AB), count("06:00.000", C, ABC)]
SPAWNED = {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}

CODEX = {
    "cached input": ({"a": [*opening(), count("01:00.000", used(1000, 800))]}, (200, 0, 800, 1)),
    "cache writes": (
        {"a": [*opening(), count("01:00.000", used(1000, 800, cache_write_input_tokens=50))]},
        (150, 50, 800, 1),
    ),
    "a repeated event": ({"a": [*PARENT, count("01:30.000", B, AB)]}, (1100, 0, 0, 2)),
    "running totals alone": (
        {"a": [*opening(), count("01:00.000", None, A), count("02:00.000", None, AB)]},
        (1100, 0, 0, 2),
    ),
    "a copied file": ({"a": PARENT, "b": PARENT}, (1100, 0, 0, 2)),
    "a fork": (
        {"a": PARENT, "b": [*opening("f", "05:00.000", forked_from_id="p"), *INHERITED]},
        (11_100, 0, 0, 3),
    ),
    "a subagent's inheritance": (
        {"a": PARENT, "b": [*opening("f", "05:00.000", source=SPAWNED), *INHERITED]},
        (11_100, 0, 0, 3),
    ),
    "a fork whose parent is gone": (
        {"b": [*opening("f", "05:00.000", forked_from_id="p"), *INHERITED]},
        (10_000, 0, 0, 1),
    ),
}


@pytest.fixture(scope="module")
def ccusage():
    peer = environments.ensure(LOCK)
    assert peer.version("ccusage") == "20.0.24"
    with isolate() as isolation:

        def run(tool, folder):
            env = isolation.env(peer.path) | dict.fromkeys(
                ("CLAUDE_CONFIG_DIR", "CODEX_HOME"), str(folder)
            )
            argv = [peer.program("ccusage"), tool, "daily", "--json", "--offline"]
            finished = processes.run(argv, env=env, cwd=isolation.home, timeout=120)
            found = json.loads(finished.stdout)["totals"]
            names = "inputTokens", "cacheCreationTokens", "cacheReadTokens", "outputTokens"
            return tuple(found[name] for name in names), found.get(
                "totalCost", found.get("costUSD")
            )

        yield run


@pytest.mark.field
@pytest.mark.parametrize("case", [*CLAUDE_CODE, *CODEX])
def test_totals_equal_ccusage(case, ccusage, tmp_path):
    tool, below = ("codex", "sessions") if case in CODEX else ("claude", "projects/p")
    files, expected = (CLAUDE_CODE | CODEX)[case]
    for name, rows in files.items():
        write(tmp_path / below / f"{name}.jsonl", *rows)
    ours = audit([tmp_path], totals_only=True).totals
    theirs, cost = ccusage(tool, tmp_path)
    assert counts(ours) == theirs == expected
    if case != "cache writes":  # the two price lists differ on this model's
        assert ours.cost_usd == pytest.approx(cost)


@pytest.mark.slow
@needs_samples
@pytest.mark.parametrize(
    ("tool", "folder", "expected"),
    [
        ("claude", "claude-code", (17_184, 57_408, 297_792, 4_502)),
        ("codex", "codex", (12_757, 0, 3_584, 81)),
    ],
)
def test_real_transcripts_equal_ccusage(tool, folder, expected, ccusage):
    ours = audit([SAMPLES / folder], replay=False)
    theirs, cost = ccusage(tool, SAMPLES / folder)
    assert counts(ours.totals) == totals(SAMPLES / folder) == theirs == expected
    assert ours.totals.cost_usd == pytest.approx(cost)
    assert ours.history.skipped is None
    assert sum(x.carried.cost_usd for x in ours.attribution.parts) == pytest.approx(cost, abs=1e-6)


def test_a_message_without_a_request_id_counts_once_whatever_its_times(tmp_path):
    later = "2026-06-05T12:00:09.000Z"
    write(tmp_path / "a.jsonl", reply("m", output=9), reply("m", output=159, timestamp=later))
    assert totals(tmp_path) == (10, 0, 0, 159)


def test_messages_without_ids_or_times_all_count(tmp_path):
    write(tmp_path / "a.jsonl", reply(None), reply(None, timestamp=None, read=None))
    assert totals(tmp_path) == (20, 0, 0, 2)


def test_an_unknown_price_is_not_zero(tmp_path):
    write(tmp_path / "a.jsonl", reply("m", 1_000_000, 0), reply("n", 5, model="home-made"))
    found = audit([tmp_path], totals_only=True)
    assert counts(found.totals) == (1_000_005, 0, 0, 1)
    assert found.totals.cost_usd is None
    assert [paid.cost_usd for paid in found.models.values()] == [1.0, None]
