"""The real package cannot be installed from a registry here, so these run on a stand-in."""

from pathlib import Path

import pytest

from tare.environments import node_runtime
from tare.savers import statuses
from tests.savers.weighing import SHOP_TABLE, user, weigh
from tests.tokens.repositories import snapshot

pytestmark = pytest.mark.field

STAND_IN = Path(__file__).with_name("n2_qln_stand_in.js").read_text()


def install(prefix, program=STAND_IN):
    """As npm would, with a hoisted dependency and the user's own settings. Returns the PATH."""
    modules = prefix / "node_modules"
    files = {
        "n2-qln/package.json": '{"name": "n2-qln", "version": "4.1.3"}',
        "n2-qln/config.local.js": "throw new Error('the user keeps these settings');",
        "n2-qln/dist/index.js": program,
        "a-dependency/index.js": "",
    }
    for name, text in files.items():
        (modules / name).parent.mkdir(parents=True, exist_ok=True)
        (modules / name).write_text(text)
    (modules / "n2-qln/dist/index.js").chmod(0o755)
    (prefix / "n2-qln").symlink_to(modules / "n2-qln/dist/index.js")
    return [prefix, node_runtime().parent]


def price(server, keywords, item="tea"):
    call = {"server": server, "tool": "price", "arguments": {"item": item}}
    return {"call": call, "keywords": keywords, "expect": ["4217"]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("n2-qln")
    path = install(folder / "npm")
    scenarios = {
        "found": price("shop", "price"),
        "same-name": price("other", "price"),
        "not-found": price("shop", "zebra"),
        "cut": price("shop", "price", item="long " * 1000),
    }
    servers = SHOP_TABLE + SHOP_TABLE.replace("server.shop", "server.other")
    before = snapshot(folder / "npm")
    weighed = weigh(folder, ["n2-qln"], scenarios, servers=servers, path=path, host="raw")
    assert snapshot(folder / "npm") == before
    return weighed


def actions(scenario):
    return [call.arguments.get("action", call.tool) for call in scenario.calls]


def test_a_call_is_a_search_and_then_an_exec(run):
    assert (actions(run["found"]), run["found"].status) == (["search", "exec"], "ok")
    assert run.stack.savers["n2-qln"].version == "4.1.3"
    assert run.touched == set()


def test_tools_of_one_name_stay_apart(run):
    assert run["same-name"].calls[-1].arguments["tool"] == "other_price"


def test_a_tool_that_the_search_does_not_show_cannot_be_called_through_it(run):
    assert actions(run["not-found"]) == ["search", "mcp__shop__price"]


def test_a_result_cut_before_its_fact_is_retried(run):
    assert actions(run["cut"])[-2:] == ["exec", "mcp__shop__price"]


def test_only_its_own_tool_is_loaded_up_front(run):
    assert [item.name for item in run.stack.standing.items if item.kind == "tools"] == ["n2-qln"]


def test_without_the_users_copy_it_is_unavailable_with_the_remedy(tmp_path):
    state = weigh(tmp_path, ["n2-qln"], {"ls": {"run": "ls"}}).stack.savers["n2-qln"]
    assert state.status == "unavailable"
    assert "npm install -g n2-qln" in state.reason


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('name: "n2_qln_call"', 'name: "renamed"', "offers no tool named n2_qln_call"),
        ("    content: [", "    isError: true, content: [", "refused the catalogue"),
        ("const registered", "console.error('no licence'); process.exit(1); const x", "no licence"),
    ],
)
def test_a_copy_that_behaves_otherwise_is_unavailable(tmp_path, old, new, words):
    path = install(tmp_path / "npm", STAND_IN.replace(old, new))
    run = weigh(tmp_path, ["n2-qln"], {"a": price("shop", "price")}, servers=SHOP_TABLE, path=path)
    assert words in run.stack.savers["n2-qln"].reason
    assert run["a"].status == "ok"


def test_its_status_comes_from_its_package(tmp_path):
    with user(tmp_path, install(tmp_path / "npm")):
        status = next(status for status in statuses() if status.name == "n2-qln")
    assert (status.state, status.version) == ("ready", "4.1.3")
