"""A small agent for all four APIs. Each argument plants one change; `name=value` sets a value."""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

GIVEN = dict(word.partition("=")[::2] for word in sys.argv[1:])
API = GIVEN.get("api", "anthropic")
MODELS = {"anthropic": "claude-sonnet-4-5", "gemini": "gemini-2.5-flash"}
MODEL = GIVEN.get("model", MODELS.get(API, "gpt-5"))
RULE = "Rule {}: be brief and kind to each client. "
RULES = 250
QUESTIONS = [f"Where is my order number {number}, please?" for number in (101, 202)]


def system():
    rule = RULE.replace("brief and kind", "short and warm") if "reworded" in GIVEN else RULE
    text = "".join(map(rule.format, range(int(GIVEN.get("rules", RULES)))))
    now = f"It is 09:41:07.{time.time_ns()}. "
    fixed = "It is 09:41:07. " * ("slow-clock" in GIVEN)
    return fixed + now * ("time" in GIVEN) + text + now * ("time-last" in GIVEN)


@cache
def tools():
    names = [GIVEN.get("tool", "find_order"), "refund", "send_email"]
    if "set-order" in GIVEN:  # as a set's, but sure to differ in the next process
        counter = Path("processes")
        counter.write_text(before := "x" + (counter.read_text() if counter.exists() else ""))
        names = names[::-1] if len(before) % 2 else names
    schema = {"type": "object", "properties": {"number": {"type": "string"}}}
    return [(name, f"Does {name}. " * int(GIVEN.get("tool-words", 3)), schema) for name in names]


def post(variable, path, body):
    request = urllib.request.Request(
        os.environ[variable] + path, json.dumps(body).encode(), {"x-api-key": GIVEN.get("key", "")}
    )
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if error.code == 529:
            return post(variable, path, body)
        raise


def run_tool(arguments):
    if "tool-fails" in GIVEN:
        return "Error: the database is down"
    if "key" in GIVEN:
        return f"The key is {GIVEN['key']}"
    return f"Order {arguments['number']} left on Monday. " * int(GIVEN.get("result-words", 1))


class Chat:
    """`ask` sends the history, and adds the reply and its tools' results. It says if any ran."""

    def __init__(self):
        self.history = []

    def say(self, text):
        self.history.append({"role": "user", "content": text})

    def send(self, *request):
        for _ in range(int(GIVEN.get("times", 1))):
            reply = post(*request)
        return reply

    def sent(self):
        return self.history * (2 if "history-twice" in GIVEN else 1)


class Anthropic(Chat):
    def ask(self):
        mark = {} if "no-marks" in GIVEN else {"cache_control": {"type": "ephemeral"}}
        body = {
            "model": GIVEN.get("second-model", MODEL) if "202" in str(self.history[0]) else MODEL,
            "max_tokens": int(GIVEN.get("max-tokens", 4096)),
            "system": [{"type": "text", "text": system(), **mark}],
            "tools": [{"name": x, "description": y, "input_schema": z} for x, y, z in tools()],
            "messages": self.sent(),
            **mark,
            **json.loads(GIVEN.get("extra", "{}")),
        }
        content = self.send("ANTHROPIC_BASE_URL", "/v1/messages", body)["content"]
        self.history.append({"role": "assistant", "content": content})
        results = [
            {"type": "tool_result", "tool_use_id": x["id"], "content": run_tool(x["input"])}
            | ({"is_error": True} if "tool-flags-error" in GIVEN else {})
            for x in content
            if x["type"] == "tool_use"
        ]
        if results:
            self.say(results)
        return bool(results)


class OpenAi(Chat):
    def ask(self):
        offered = [{"name": x, "description": y, "parameters": z} for x, y, z in tools()]
        body = {
            "model": MODEL,
            "tools": [{"type": "function", "function": x} for x in offered],
            "messages": [{"role": "system", "content": system()}, *self.sent()],
            **json.loads(GIVEN.get("extra", "{}")),
        }
        message = self.send("OPENAI_BASE_URL", "/chat/completions", body)["choices"][0]["message"]
        self.history.append(message)
        for call in message.get("tool_calls") or ():
            result = run_tool(json.loads(call["function"]["arguments"]))
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return bool(message.get("tool_calls"))


class Responses(Chat):
    previous = None

    def ask(self):
        body = {
            "model": MODEL,
            "instructions": system(),
            "tools": [
                {"type": "function", "name": x, "description": y, "parameters": z}
                for x, y, z in tools()
            ],
            "input": self.sent(),
            "previous_response_id": self.previous,
        }
        response = self.send("OPENAI_BASE_URL", "/responses", body)
        self.history += response["output"]
        if "stateless" not in GIVEN:
            self.previous, self.history = response["id"], []
        calls = [x for x in response["output"] if x["type"] == "function_call"]
        for call in calls:
            result = run_tool(json.loads(call["arguments"]))
            self.history.append(
                {"type": "function_call_output", "call_id": call["call_id"], "output": result}
            )
        return bool(calls)


class Gemini(Chat):
    def say(self, text):
        self.history.append({"role": "user", "parts": [{"text": text}]})

    def ask(self):
        offered = [{"name": x, "description": y, "parameters": z} for x, y, z in tools()]
        body = {
            "systemInstruction": {"parts": [{"text": system()}]},
            "tools": [{"functionDeclarations": offered}],
            "contents": self.sent(),
        }
        path = f"/v1beta/models/{MODEL}:generateContent"
        content = self.send("GOOGLE_GEMINI_BASE_URL", path, body)["candidates"][0]["content"]
        self.history.append(content)
        calls = [x["functionCall"] for x in content["parts"] if "functionCall" in x]
        for call in calls:
            call["id"] = uuid.uuid4().hex  # as pydantic-ai makes them up
            result = {
                "id": call["id"],
                "name": call["name"],
                "response": {"result": run_tool(call["args"])},
            }
            self.history.append({"role": "user", "parts": [{"functionResponse": result}]})
        return bool(calls)


def converse(question):
    chat = {"anthropic": Anthropic, "openai": OpenAi, "responses": Responses, "gemini": Gemini}[
        API
    ]()
    for text in [question, "Thank you. When will it come?"][: 1 if "stop-early" in GIVEN else 2]:
        chat.say(text)
        while chat.ask():
            pass
    return chat


if __name__ == "__main__":
    with ThreadPoolExecutor(2 if "concurrent" in GIVEN else 1) as pool:
        list(pool.map(converse, QUESTIONS[:: -1 if "reversed" in GIVEN else 1]))
    if "new-request" in GIVEN:
        converse("Write a title for this ticket")
    if "embed" in GIVEN:
        post("OPENAI_BASE_URL", "/embeddings", {"input": GIVEN["embed"]})
    if "count" in GIVEN:
        body = {"model": MODEL, "messages": [{"role": "user", "content": GIVEN["count"]}]}
        post("ANTHROPIC_BASE_URL", "/v1/messages/count_tokens", body)
    print("the app is done")
    sys.exit(int(GIVEN.get("exit", 0)))
