import subprocess
import sys

import pytest

from tare.hosts.mcp_client import McpClient, McpError, McpReply, McpServer
from tests.savers.weighing import SHOP
from tests.waiting import has_ended, wait_until

ENV = {"PATH": "/usr/bin:/bin"}


@pytest.fixture
def shop():
    server = McpServer(sys.executable, (str(SHOP), "--banner"), {"OWN": "given"})
    with McpClient(server, env=ENV) as client:
        yield client


def all_end(ids):
    wait_until(lambda: all(has_ended(int(pid)) for pid in ids), seconds=30)
    return len(ids) == 2


def test_it_reads_every_page_of_tools_past_a_banner(shop):
    assert (len(shop.tools), shop.version, shop.instructions) == (30, "2.1", "Prices are in cents.")
    assert shop.call("price", {"item": "thé"}) == McpReply("thé costs 4217")


def test_a_long_message_passes_both_ways(shop):
    assert len(shop.call("price", {"item": "x" * 3_000_000}).text) == 3_000_011


def test_a_server_sees_only_the_environment_that_it_is_given(shop):
    seen = [shop.call("variable", {"item": name}).text for name in ("OWN", "HOME")]
    assert seen == ["given", "unset"]


def test_structured_content_stands_beside_the_text(shop):
    assert shop.call("structured", {}) == McpReply("seven", structured='{"count":7}')


def test_a_refusal_is_an_error_reply_and_no_fault(shop):
    assert shop.call("refuse", {}) == McpReply("no", is_error=True)
    assert shop.call("absent", {}) == McpReply("MCP error -32601: no such thing", is_error=True)


@pytest.mark.parametrize(
    ("tool", "limit", "fault", "words"),
    [("hang", 0.3, "timeout", "within 0.3 s"), ("die", 60, "crash", "out of stock")],
)
def test_a_server_that_hangs_or_dies_costs_only_that_call(shop, tool, limit, fault, words):
    reply = shop.call(tool, {}, limit)
    assert (reply.is_error, reply.fault) == (True, fault)
    assert words in reply.text
    assert shop.call("price", {"item": "tea"}).text == "tea costs 4217"


@pytest.mark.parametrize(
    ("argv", "limit", "words"),
    [
        (["no-such-server"], 60, "cannot start no-such-server"),
        (["sh", "-c", "echo needs a key >&2"], 60, "needs a key"),
        (["sleep", "600"], 0.3, "did not answer within"),
        (["cat", "/dev/zero"], 60, "closed"),
    ],
)
def test_a_server_that_does_not_start_says_why(argv, limit, words):
    client = McpClient(McpServer(argv[0], tuple(argv[1:])), env=ENV, start_timeout=limit)
    with pytest.raises(McpError, match=words), client:
        pass


def test_closing_ends_the_whole_tree(shop):
    ids = shop.call("fork", {}).text.split()
    shop.close()
    assert all_end(ids)


def test_a_server_that_dies_leaves_no_detached_child(shop):
    ids = shop.call("fork", {}).text.split()
    assert shop.call("die", {}).fault == "crash"
    assert all_end(ids)


@pytest.mark.parametrize("busy_or_idle", ['client.call("hang", {})', "time.sleep(600)"])
def test_a_server_ends_when_tare_is_killed(busy_or_idle):
    program = f"""
import sys, time
from tare.hosts.mcp_client import McpClient, McpServer
with McpClient(McpServer(sys.executable, ({str(SHOP)!r},)), env={ENV}) as client:
    print(client.call("fork", {{}}).text, flush=True)
    {busy_or_idle}
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        ids = parent.stdout.readline().split()
        parent.kill()
    assert all_end(ids)
