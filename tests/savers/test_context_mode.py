from dataclasses import replace

import pytest

from tare.hosts import ToolCall
from tare.hosts.plugins import HookRunner
from tare.savers import RecordedResult, select, standing, started
from tests.savers.weighing import SAME_SETTINGS, weigh

pytestmark = pytest.mark.field

LOG = [f"{number} info request served quickly and well" for number in range(2000)]
LOG[1207] = "1207 payment declined because CardExpired"
SCENARIOS = {
    "log": {"run": "cat app.log", "keywords": "payment declined", "expect": ["CardExpired"]},
    "short": {"run": "echo brief", "expect": ["brief"]},
    "stderr": {"run": "echo out; echo warned | tr w W >&2", "expect": ["Warned"]},
    "hidden-status": {"run": "echo one failed; exit 1", "exit": 1, "expect": ["failed"]},
    "stated-status": {"run": "echo broken; exit 3", "exit": 3, "expect": ["broken"]},
    "echoed": {
        "run": "seq 2000 | sed 's/^1500$/needle/'",
        "keywords": "zebra",
        "expect": ["needle"],
    },
    "silent": {"run": "true"},
    "settings": SAME_SETTINGS,
    **{
        f"search-{n}": {
            "run": "tail -n 900 app.log",
            "keywords": "payment",
            "expect": ["CardExpired"],
        }
        for n in range(10)
    },
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scenarios = {name: {**keys, "noise": "high"} for name, keys in SCENARIOS.items()}
    scenarios["log"]["narrow"] = "grep payment app.log"
    scenarios["quiet"] = {"run": "echo low"}
    files = {"app.log": "\n".join(line[:30] if "info" in line else line for line in LOG)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tare.savers.Saver.strategies", ("",))  # these cases are of its first
        return weigh(tmp_path_factory.mktemp("context-mode"), ["context-mode"], scenarios, files)


def test_a_digest_is_followed_by_a_search(run):
    tools = [call.tool.rpartition("__")[2] for call in run["log"].calls]
    assert (tools, run["log"].status) == (["ctx_execute", "ctx_search"], "recovered")


def test_its_throttle_does_not_punish_a_fast_script(run):
    assert {tuple(run.steps(f"search-{n}")) for n in range(10)} == {("saver", "follow-up")}


@pytest.mark.parametrize("name", ["short", "stderr", "stated-status", "silent", "settings"])
def test_short_output_survives_in_one_call(run, name):
    assert (run[name].saver, run.steps(name)) == ("context-mode", ["saver"])
    assert run[name].exit_status is None


def test_a_dropped_exit_status_is_flagged_and_not_retried(run):
    assert (run["hidden-status"].exit_status, run["hidden-status"].status) == ("hidden", "ok")


def test_a_fact_in_the_echoed_command_is_not_found(run):
    assert run["echoed"].lost_facts == (("needle",),)
    assert run.steps("echoed") == ["saver", "follow-up", "plain"]


@pytest.mark.parametrize("strategy", ["execute", "batch"])
def test_searchable_terms_are_no_answer(strategy):
    text = "".join(f"# part {n}\n{'ordinary words ' * 30}test_name_{n % 9}\n" for n in range(36))
    with started(*select(["context-mode"])) as driver:
        reply = driver.replay(RecordedResult(text=text, query="zebra", strategy=strategy))
    assert "test_name_3" in reply.shown.partition("Searchable terms")[2]
    assert "test_name_3" not in reply.answer
    assert driver.offers_more(reply.shown)


def test_its_hooks_never_start_npm(tmp_path):
    (tmp_path / "npm").write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    (tmp_path / "npm").chmod(0o755)
    with started(*select(["context-mode"])) as driver:
        plugin = driver.installation.plugin
        env = {**plugin.env, "PATH": f"{tmp_path}:{plugin.env['PATH']}"}
        hooks = HookRunner([replace(plugin, env=env)], tmp_path)
        assert hooks.at_start() and hooks.before(ToolCall.bash("make"))
    assert not (tmp_path / "started").exists()


def test_it_takes_only_noisy_commands(run):
    assert run["quiet"].saver is None


def test_its_standing_cost_and_its_call_out_are_reported(run):
    costs = {item.kind: item.input_tokens for item in run.stack.standing.items}
    assert (
        costs["instructions"] + costs["tools"]
        == standing(*select(["context-mode"])).deferred_tokens
    )
    assert costs["hook"] == 163
    assert run.stack.savers["context-mode"].version == "1.0.169"
    assert list(run.stack.call_outs["context-mode"]) == ["a package registry"]
    assert run.touched == set()
