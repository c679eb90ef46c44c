"""Whatever is done to a transcript's rows, the audit gives a result or one message."""

import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tare import api
from tests.audit.rows import attachment, call, claude, one_call, prompt, reply, write
from tests.fuzzing import damaged

INPUTS = Path(__file__).with_name("inputs")
SEEDS = [
    [json.loads(line) for line in path.read_text().splitlines()][:12]
    for path in sorted(INPUTS.rglob("*.jsonl"))
    if path.stat().st_size < 13_000
] + [
    [
        prompt("Go"),
        attachment("skill_listing", content="- deploy: Ships it", names=["deploy"]),
        attachment("deferred_tools_delta", addedNames=["mcp__a__b"], addedLines=["mcp__a__b"]),
        attachment("mcp_instructions_delta", addedNames=["a"], addedBlocks=["## a"]),
        claude("api-request-shape", shapeHash="h", shape={"system": [{"text": "x"}], "tools": []}),
        claude("api-request", shapeHash="h"),
        reply("m", write=5000, calls=[call("s", "Skill", skill="deploy"), call("t", "Agent")]),
        *one_call("git diff", "+x\n" * 50),
        claude("progress", data={"message": reply("p"), "agentId": "a", "command": "hook"}),
    ]
]


def check(rows, folder):
    try:
        found = api.audit([write(folder / "a.jsonl", *rows)], replay=False)
    except api.InputError:
        return
    assert api.report(api.load(write(folder / "a.json", api.to_json(found)))) == api.report(found)
    if found.attribution:
        carried = sum(x.carried.tokens for x in found.attribution.parts)
        assert abs(carried - found.totals.tokens) <= 10 + 1e-9 * carried


@settings(max_examples=100)
@given(rng=st.randoms(use_true_random=True))
def test_a_damaged_transcript_gives_a_result_that_adds_up_or_a_message(tmp_path_factory, rng):
    rows = damaged(rng.choice(SEEDS), rng)
    check([json.dumps(row) for row in rows], tmp_path_factory.mktemp("fuzz"))
