import pytest

from tare.hosts.mcp_client import McpClient
from tare.tokens.facts import missing
from tare.tokens.scenarios import open_sample
from tests.tokens.scenarios.shapes import shell, unanswered

pytestmark = pytest.mark.field


@pytest.fixture(scope="module")
def sample():
    with open_sample() as workspace:
        yield workspace


def test_the_history_is_the_same_on_every_machine(sample):
    head = shell(sample, "git rev-parse HEAD").stdout
    assert head == "5b4aaa2b8d0a0d1769a7cd1f7f091d3d9c1bde11\n"


def test_every_scenario_has_facts_that_its_plain_call_shows(sample):
    assert len(sample.scenarios) >= 16
    assert all(scenario.facts for scenario in sample.scenarios)
    assert unanswered(sample) == []
    assert shell(sample, "git status --short --ignored").stdout.splitlines() == [
        " M src/click/_compat.py",
        " M src/click/formatting.py",
        " M src/click/utils.py",
        "?? logs/",
    ]


def test_every_narrower_try_shows_the_facts_too(sample):
    for scenario in (x for x in sample.scenarios if x.narrow):
        assert missing(scenario.facts, [shell(sample, scenario.narrow).stdout]) == (), scenario.id


def test_the_real_servers_answer_and_have_25_tools(sample):
    tools = 0
    for name, server in sample.servers.items():
        with McpClient(server, env=sample.env, cwd=sample.repository) as client:
            tools += len(client.tools)
            for scenario in (x for x in sample.scenarios if x.call and x.call.server == name):
                reply = client.call(scenario.call.tool, scenario.call.arguments)
                assert missing(scenario.facts, [reply.text]) == (), scenario.id
    assert tools >= 25


def test_each_run_gets_a_fresh_copy_that_lists_the_same(sample):
    with open_sample() as other:
        assert shell(other, "ls -l . src").stdout == shell(sample, "ls -l . src").stdout
        assert shell(other, "rm -r src").ok
    assert not other.repository.exists()
    with open_sample() as third:
        assert (third.repository / "src/click/core.py").exists()
