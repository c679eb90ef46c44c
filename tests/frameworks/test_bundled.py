"""Every bundled adapter, on its real framework."""

import json

import pytest

from tare.frameworks import workload
from tare.frameworks.adapter import bundled
from tare.frameworks.dimensions import CONVERSATION, TURN
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.releases import lock_folder, locked_packages, locked_version
from tare.frameworks.run import measure
from tare.frameworks.selection import named_adapter
from tare.frameworks.wire import ScriptedModel
from tare.frameworks.workload import Workload
from tare.terminal import quiet
from tests.frameworks.planted import DIMENSIONS

ADAPTERS = bundled()
# Six calls are past the point at which CrewAI and ruflo would stop a repeated one.
TINY = Workload(N=2, K=3, T=6, trials=1, warmup=1)
WITHOUT_STUB = {"anthropic-sdk", "claude-agent-sdk", "openai-sdk"}
# No function's signature gives this, so only a tool made from the schema can send it.
SCHEMA_MARK = "Only the schema says this."
# Three tools with this make a prompt long enough to be cached, sooner than fifty plain ones.
PADDING = " a" * 400
PINS = {
    "autogen": {"autogen-agentchat": "0.4.9", "autogen-core": "0.4.9"},
    "crewai": {"crewai": "0.80.0"},
    "langgraph": {"langgraph": "1.2.1", "langgraph-prebuilt": "1.1.0"},
    "ruflo": {"@claude-flow/cli": "3.10.46"},
}


def marked_spec(name, description, plain=workload.tool_spec):
    spec = plain(name, description + PADDING)
    spec["parameters"]["properties"]["input"]["description"] = SCHEMA_MARK
    return spec


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=[pytest.mark.field] if adapter.settings.packages else [])
        for name, adapter in ADAPTERS.items()
    ],
)
def trial(request):
    """One run of an adapter: a row for each mode that it has, and the prompts that it sent."""
    prompts, answer = [], ScriptedModel.__call__

    def overhear(model, sent):
        prompts.append(sent.prompt)
        return answer(model, sent)

    plan = MatrixPlan([ADAPTERS[request.param]], TINY, modes=("A", "W"), stream=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workload, "tool_spec", marked_spec)
        patch.setattr(ScriptedModel, "__call__", overhear)
        found = measure(plan).results
    if request.param in WITHOUT_STUB:
        assert found.pop(0).status == "unavailable"
    return found, prompts


@pytest.fixture
def rows(trial):
    return trial[0]


@pytest.mark.slow
def test_the_work_is_proved_on_every_dimension(rows):
    for row in rows:
        assert (row.status, row.reason, row.failures) == ("ok", None, {})
        assert set(row.dimensions) >= set(DIMENSIONS)


def test_its_sdk_is_timed_at_the_version_that_it_uses(rows):
    row = rows[-1]
    package = ADAPTERS[row.framework].settings.sdk
    expected = package and (package, row.packages[package])
    assert (row.sdk and (row.sdk.package, row.sdk.version)) == expected


def test_it_streams_every_chunk_or_says_why_not(rows):
    row = rows[-1]
    why = ADAPTERS[row.framework].settings.no_streaming
    assert row.gaps == ((f"does not stream: {why}.",) if why else ())
    assert ("stream-chunk" in row.dimensions) == (not why)


def test_it_is_handed_the_schemas_or_a_caveat_says_not(trial):
    rows, prompts = trial
    is_sent = any(SCHEMA_MARK in piece.text for prompt in prompts for piece in prompt.pieces)
    is_excused = any("the JSON schemas" in caveat for caveat in rows[-1].caveats)
    assert is_sent != is_excused


def test_the_locked_and_pinned_versions_are_the_ones_that_ran(rows):
    for row in rows:
        adapter = ADAPTERS[row.framework]
        assert row.runtime.startswith("node 22." if adapter.is_node else "python 3.12.")
        assert set(row.packages) == set(adapter.settings.packages)
        assert PINS.get(row.framework, {}).items() <= row.packages.items()
        assert not row.packages or row.version == locked_version(adapter)


def test_a_run_makes_a_request_for_each_call_and_one_to_close(rows):
    for row in rows:
        assert (row.model_requests[TURN], row.model_requests[CONVERSATION]) == (2, TINY.T + 1)


def test_its_switch_for_the_cache_lowers_the_bill_or_it_says_why_it_has_none(rows):
    row = rows[-1]
    settings, bill = ADAPTERS[row.framework].settings, row.bill
    assert (bill.cache_switch, bill.no_cache_switch) == (
        settings.cache_switch,
        settings.no_cache_switch,
    )
    if settings.cache_switch:
        assert bill.best_usd == bill.usd_with_switch < 0.9 * bill.usd


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_line_given_for_the_cache_is_the_one_that_runs(name):
    adapter = ADAPTERS[name]
    line, why_not = adapter.settings.cache_switch, adapter.settings.no_cache_switch
    assert adapter.settings.floor or bool(line) != bool(why_not)
    if line:
        assert "".join(line.split()) in "".join(adapter.entry.read_text().split())


def test_requests_to_count_tokens_are_seen(rows):
    row = rows[-1]
    assert row.other_requests == sum(row.other_paths.values())
    counts_tokens = "/v1/messages/count_tokens" in row.other_paths
    assert counts_tokens == (row.framework == "crewai-latest")


def test_the_switches_stop_every_call_out(rows):
    assert [row.call_outs for row in rows] == [{}] * len(rows)


def test_a_named_mcp_server_lists_its_tools(rows):
    for row in rows:
        assert bool(row.mcp_server and row.mcp_server.tools) == row.framework.startswith("ruflo")


def test_the_default_field_is_the_pinned_frameworks_and_the_floors():
    defaults = {name for name, adapter in ADAPTERS.items() if adapter.settings.default}
    assert defaults == {*PINS, "bare", "bare-node"}


@pytest.mark.parametrize(
    ("release", "folder"),
    [
        ("autogen@0.5.7", "autogen"),
        ("autogen@0.7.1", "autogen-latest"),
        ("crewai@0.86.0", "crewai"),
        ("crewai@1.14.0", "crewai-latest"),
        ("langgraph@1.3.6", "langgraph"),
        ("ruflo@3.42.5", "ruflo-latest"),
    ],
)
def test_a_release_gets_the_code_that_can_drive_it(release, folder):
    assert named_adapter(release).folder.name == folder


@pytest.mark.field
def test_another_release_is_resolved_run_and_recorded(tare):
    done = tare(
        "frameworks", "--only", "autogen@0.5.7", "--mode", "A", "--mode", "W",
        "--trials", 1, "--warmup", 1, "-N", 2, "-K", 3, "-T", 2, "--json",
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads(done.stdout)["results"]
    assert [(row["status"], row["version"]) for row in rows] == [("ok", "0.5.7")] * 2
    assert rows[0]["packages"]["autogen-core"] == "0.5.7"
    assert "pydantic" in rows[0]["packages"]


@pytest.mark.field
@pytest.mark.parametrize(
    ("release", "changed"),
    [("langgraph@1.2.0", {"langgraph"}), ("vercel-ai@7.1.4", {"ai", "@ai-sdk/gateway"})],
)
def test_another_release_keeps_the_locked_versions_of_the_other_packages(release, changed):
    """Each release of `ai` asks for one exact version of its gateway."""
    adapter = named_adapter(release)
    own, other = locked_packages(adapter.folder), locked_packages(lock_folder(adapter, quiet))
    assert {name for name in own if own[name] != other.get(name)} == changed
