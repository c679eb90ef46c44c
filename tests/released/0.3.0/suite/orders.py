"""A pytest suite that asks a model about orders. RULES is the length of its system prompt."""

import json
import os
from urllib.request import Request, urlopen

import pytest

SYSTEM = "Be brief and kind to each client. " * int(os.environ.get("RULES", 5))
TOOLS = [{"name": "find_order", "description": "Finds it.", "input_schema": {"type": "object"}}]


def converse(question):
    messages = [{"role": "user", "content": question}]
    while True:
        body = {"model": "claude-haiku-4-5", "max_tokens": 100, "system": SYSTEM, "tools": TOOLS}
        data = json.dumps(body | {"messages": messages}).encode()
        with urlopen(Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", data)) as reply:
            content = json.load(reply)["content"]
        if content[-1]["type"] == "text":
            return content[-1]["text"]
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "Shipped."}
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": [result]})


@pytest.fixture(scope="session")
def greeting():
    return converse("Say hello to the shop")


@pytest.mark.parametrize("number", os.environ.get("ORDERS", "101 202").split())
def test_order(greeting, number):
    assert "Monday" in converse(f"Where is my order number {number}, please?")
