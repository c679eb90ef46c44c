import json

import pytest

from tare.frameworks.adapter import BUNDLED
from tare.frameworks.proof import ScriptLines
from tare.frameworks.wire import ScriptedModel
from tare.frameworks.workload import TOOL
from tare.gateway import read_request
from tests.frameworks.planted import plant, rows_of


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wire")
    wordy = plant(folder, "wordy", "SYSTEM += ' word' * 100")
    own_key = """
        plain_client = client_model
        def client_model(endpoint):
            endpoint.api_key = "mine"
            return plain_client(endpoint)
    """
    others = plant(folder, "own-key", own_key), plant(folder, "stub-only", "del client_model")
    prefixed = """
        def build(model, tools):
            for tool in tools:
                tool.name = f"mcp__server__{tool.name}"
            return plain_build(model, tools)
    """
    others += (plant(folder, "prefixed", prefixed),)
    return rows_of(BUNDLED / "bare", BUNDLED / "bare-node", wordy, *others, mode="W")


@pytest.mark.parametrize("floor", ["bare", "bare-node"])
def test_the_floors_send_exactly_the_tokens_that_the_tax_is_measured_against(rows, floor):
    assert rows[floor].wire.prompt_tokens == rows[floor].wire.floor_prompt_tokens
    assert rows[floor].wire.api == "anthropic"


def test_words_added_to_the_prompt_are_paid_on_every_request(rows):
    assert rows["wordy"].wire.prompt_tokens - rows["bare"].wire.prompt_tokens == pytest.approx(
        3 * 100, abs=3
    )


def test_a_tool_is_called_by_the_name_under_which_it_was_offered(rows):
    assert rows["prefixed"].status == "ok"


def test_an_adapter_without_a_client_is_unavailable(rows):
    assert (rows["stub-only"].status, rows["stub-only"].reason) == (
        "unavailable",
        "its adapter has no client_model",
    )


def test_a_request_that_cannot_be_attributed_says_why(rows):
    assert "api_key" in rows["own-key"].reason


def test_only_an_agents_first_prompt_is_read_while_it_is_timed():
    def request(agent):
        body = {"messages": [], "tools": [{"name": f"{agent}_{TOOL}"}]}
        return read_request("/v1/messages", json.dumps(body).encode(), f"tare-dummy-{agent}-2")

    model, requests = ScriptedModel(ScriptLines()), list(map(request, "ababab"))
    called = [call.name for each in requests for call in model(each).calls]
    assert called == [f"a_{TOOL}", f"b_{TOOL}"] * 2
    assert ["prompt" in vars(each) for each in requests] == [True] * 2 + [False] * 4
