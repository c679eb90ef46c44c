import json
import sys

import pytest

from tare.counting import tokenizer
from tare.savers import select
from tare.tokens.mcp_config import read_mcp_config
from tare.tokens.mcp_costs import TOGETHER, server_costs
from tests.savers.test_n2_qln import install
from tests.savers.weighing import SHOP, user, weigh

SHOP_ENTRY = {"type": "stdio", "command": sys.executable, "args": [str(SHOP)]}


def config(folder, **servers):
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return folder / ".mcp.json"


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    path = config(
        folder,
        shop=SHOP_ENTRY,
        twin=SHOP_ENTRY,
        remote={"type": "http", "url": "http://127.0.0.1:9/mcp"},
        broken={"command": "sh", "args": ["-c", "echo bad key ${SHOP_PIN} >&2"]},
        keyless={**SHOP_ENTRY, "env": {"KEY": "${NO_SUCH_VARIABLE}"}},
        off={**SHOP_ENTRY, "disabled": True},
    )
    with user(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_PIN", "open-sesame-1234")
        found = server_costs(read_mcp_config(path), [], tokenizer())
    return {(cost.server, cost.host, cost.router): cost for cost in found}


def test_a_host_that_defers_schemas_pays_only_for_names(costs):
    deferred, loaded = costs["shop", "claude-code", None], costs["shop", "raw", None]
    assert deferred.tools == loaded.tools == 30
    assert 30 < deferred.tokens < loaded.tokens / 5
    assert costs["shop", "codex", None].tokens < 20 < loaded.tokens


def test_a_real_router_shrinks_the_schemas(costs):
    routed = costs["shop", "raw", "mcp-compressor"]
    assert routed.tools == 2
    assert 0 < routed.tokens < costs["shop", "raw", None].tokens / 2


def test_the_servers_that_started_are_added_up(costs):
    each = [costs[name, "raw", None].tokens for name in ("shop", "twin")]
    assert costs[TOGETHER, "raw", None].tokens == sum(each)


@pytest.mark.parametrize(
    ("server", "router", "words"),
    [
        ("remote", None, "remote server"),
        ("broken", None, "bad key <secret>"),
        ("keyless", None, "NO_SUCH_VARIABLE is not set"),
        ("off", None, "disabled"),
        ("shop", "n2-qln", "not installed"),
    ],
)
def test_what_cannot_be_measured_has_a_reason_and_no_figure(costs, server, router, words):
    assert costs[server, "raw", router].tokens is None
    assert words in costs[server, "raw", router].reason


def test_a_router_that_servers_share_is_paid_for_once(tmp_path):
    path = config(tmp_path, shop=SHOP_ENTRY, twin=SHOP_ENTRY)
    with user(tmp_path, install(tmp_path / "npm")):
        found = server_costs(read_mcp_config(path), select(["n2-qln"]), tokenizer())
    routed = [(x.router, x.tools, x.tokens) for x in found if x.router and x.host == "raw"]
    assert routed == [("n2-qln", 1, routed[0][2])] * 3


def test_the_costs_are_part_of_a_runs_result(tmp_path):
    path = config(tmp_path, shop=SHOP_ENTRY)
    run = weigh(tmp_path, ["mcp-compressor"], {"ls": {"run": "ls"}}, mcp_config=path)
    assert {cost.router for cost in run.baseline.server_costs} == {None, "mcp-compressor"}
