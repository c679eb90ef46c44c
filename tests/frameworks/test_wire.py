import pytest

from tare.frameworks.adapter import BUNDLED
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
