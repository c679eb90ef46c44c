"""A small app whose habits are set by one JSON argument, so that a test can follow advice."""

import json
import os
import sys
import time
import urllib.request

GIVEN = json.loads(sys.argv[1])
MODEL = GIVEN.get("model", "claude-sonnet-4-6")
RULES = "".join(f"Rule {n}: be brief and kind to each client.\n" for n in range(GIVEN["rules"]))
RULES = GIVEN.get("text", RULES)


def tools(number):
    schema = {"type": "object", "properties": {"number": {"type": "string"}}}
    names = ["find_order", *(f"tool_{n:02}" for n in range(GIVEN.get("idle_tools", 0)))]
    names = [x for x in names if x not in GIVEN.get("left_out", ())]
    turn = number % len(names) if GIVEN.get("shuffled") else 0
    about = "It does one thing for the shop's clients, and does it well. " * 12
    return [
        {"name": name, "description": f"{name}: {about}", "input_schema": schema}
        for name in names[turn:] + names[:turn]
    ]


def ask(number, messages):
    clock = f"It is {time.time_ns()}.\n" if GIVEN.get("clock") == "system" else ""
    system = {"type": "text", "text": f"You help a shop.\n{clock}{RULES}"}
    system |= GIVEN.get("system_mark", {})
    body = {"model": MODEL, "max_tokens": 500, **GIVEN.get("request_mark", {})}
    if "claude" in MODEL:
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        body |= {"system": [system], "messages": messages}
        body |= {"tools": tools(number)} if "idle_tools" in GIVEN else {}
    else:
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        body["messages"] = [{"role": "system", "content": [system]}, *messages]
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        reply = json.load(response)
    return reply["content"] if "claude" in MODEL else reply["choices"][0]["message"]["content"]


def question(number):
    clock = f" It is {time.time_ns()}." if GIVEN.get("clock") == "message" else ""
    text = f"Where is order {number}? " + f"It held item {number}. " * GIVEN.get("words", 0)
    document = [{"type": "text", "text": RULES * 30, **GIVEN.get("document_mark", {})}]
    blocks = document if "document" in GIVEN else []
    return {"role": "user", "content": [*blocks, {"type": "text", "text": text + clock}]}


def converse(first):
    messages = []
    for number in range(first, first + GIVEN.get("turns", 1)):
        messages = [*messages[-2 * GIVEN.get("window", 1000) :], question(number)]
        messages.append({"role": "assistant", "content": ask(number, messages)})


for chat in range(GIVEN.get("chats", 1)):
    converse(101 + 100 * chat)
