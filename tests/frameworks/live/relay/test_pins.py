import pytest

from tare.frameworks.live.relay.pins import Pins, enforce, least_temperature
from tests.upstream import text

PINS = Pins("m", 64, 0, 'Be "brief".')
KEPT = {"model": "m", "max_tokens": 64, "temperature": 0.0, "system": PINS.system, "messages": []}


@pytest.mark.parametrize(
    "place",
    [
        {},
        {"system": [text("Mine."), text(f"Role: {PINS.system}")]},
        {"system": "Mine.", "messages": [{"role": "user", "content": PINS.system}]},
    ],
)
def test_a_request_that_keeps_the_pins_is_left_alone(place):
    assert enforce(PINS, KEPT | place) == (KEPT | place, [])


@pytest.mark.parametrize(
    ("asked", "sent", "change"),
    [
        ({"max_tokens": 4096}, {}, "max_tokens set to 64 (was 4096)"),
        ({"temperature": None}, {}, "temperature set to 0 (was not set)"),
        ({"output_config": {"effort": "max"}}, {"output_config": {}}, "effort removed"),
        ({"top_p": 1}, {}, "top_p removed"),
        (
            {"thinking": {"type": "adaptive"}, "context_management": {}},
            {},
            "thinking switched off",
        ),
        (
            {"system": "Mine."},
            {"system": [text("Mine."), text(PINS.system)]},
            "system prompt added after the framework's own",
        ),
    ],
)
def test_each_change_is_made_and_named(asked, sent, change):
    assert enforce(PINS, KEPT | asked) == (KEPT | sent, [change])


def test_the_temperature_is_0_where_the_model_takes_one():
    older = "haiku-4-5", "sonnet-4-6", "opus-4-20250514", "3-7-sonnet-latest", "haiku-4-5-20251001"
    newer = "opus-4-7", "opus-4.8", "sonnet-5", "sonnet-5-6", "haiku-5-5", "fable-5-2"
    assert {least_temperature(f"claude-{x}") for x in older} == {0}
    assert {least_temperature(f"claude-{x}") for x in newer} == {1}


def test_a_model_may_make_one_call_a_turn():
    def choice(**options):
        return enforce(PINS, KEPT | {"tools": [{"name": "echo"}]} | options)[0]["tool_choice"]

    assert choice() == {"type": "auto", "disable_parallel_tool_use": True}
    assert choice(tool_choice={"type": "any"}) == {"type": "any", "disable_parallel_tool_use": True}
    assert choice(tool_choice={"type": "none"}) == {"type": "none"}
