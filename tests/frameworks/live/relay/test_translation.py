import json

import pytest

from tare.frameworks.live.relay import translation
from tare.gateway import read_request
from tests.upstream import text

TOOLS = [{"type": "function", "function": {"name": "echo"}}]


def to_messages(chat):
    return translation.to_messages(read_request("/chat/completions", json.dumps(chat).encode()))


def test_roles_alternate_and_nothing_blank_is_sent():
    chat = {
        "max_completion_tokens": 9,
        "stop": "Observation:",
        "stream": True,
        "messages": [
            {"role": "developer", "content": "rules"},
            {"role": "user", "content": "one"},
            {"role": "assistant", "content": None},
            {"role": "user", "content": [text("two"), text(" ")]},
        ],
    }
    assert to_messages(chat) == {
        "max_tokens": 9,
        "stop_sequences": ["Observation:"],
        "system": [text("rules")],
        "messages": [{"role": "user", "content": [text("one"), text("two")]}],
    }


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ("required", {"type": "any"}),
        ("none", {"type": "none"}),
        (TOOLS[0], {"type": "tool", "name": "echo"}),
    ],
)
def test_the_choice_of_tool_carries_over(asked, sent):
    assert (
        to_messages({"messages": [], "tools": TOOLS, "tool_choice": asked})["tool_choice"] == sent
    )


@pytest.mark.parametrize(
    "chat",
    [
        {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]},
        {"messages": [], "response_format": {"type": "json_object"}},
    ],
)
def test_what_has_no_translation_is_refused_and_not_dropped(chat):
    with pytest.raises(ValueError, match="translated"):
        to_messages(chat)
