"""The gateway as a stand-in for Anthropic's API, with the faults that a provider has."""

import asyncio
import json
import re
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

from tare.conversation import Usage
from tare.gateway import Call, Reply, read_request, write_reply
from tare.gateway.apis import anthropic, as_json
from tare.gateway.server import listen, response

KEY = "sk-dummy-0123456789-never-a-real-key"
FRAME = 7
USAGE = {"input_tokens": 600, "output_tokens": 40}
REQUEST_USD = 0.0008
"""600 tokens at $1 a million and 40 at $5, claude-haiku-4-5's prices."""


def text(words):
    return {"type": "text", "text": words}


def blocks(content):
    return [text(content)] if isinstance(content, str) else content


def obedient(prompt):
    """Makes the calls that the task asks for, in whichever way the framework takes them."""
    everything = "\n".join(x.text for x in prompt.pieces)
    asked = re.search(r"Call (\w+) exactly (\d+) time", everything)
    said = "\n".join(x.text for x in prompt.of("assistant", "call"))
    made = max(map(int, re.findall(r"bench-(\d+)", said)), default=0)
    due = asked and made < int(asked[2])
    arguments = {"input": f"bench-{made + 1}"}

    def call(name, arguments):
        return Reply(calls=(Call(name, arguments, f"toolu_{made}"),))

    if prompt.forced_tool:  # Atomic Agents' structured output
        action = {"tool": asked[1], **arguments} if due else {"answer": "done"}
        return call(prompt.forced_tool, {"action": action})
    if due and (tools := prompt.of("tool")):
        return call(next(x.name for x in tools if x.name.endswith(asked[1])), arguments)
    if due and "Action Input" in everything:  # CrewAI's ReAct text
        return Reply(f"Thought: go\nAction: {asked[1]}\nAction Input: {json.dumps(arguments)}")
    return Reply("Final Answer: done")


def error(status, kind, message="no", **headers):
    raw = as_json({"type": "error", "error": {"type": kind, "message": message}}, status)
    return lambda request: replace(
        raw, headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


def reply(content=None, *, usage=USAGE, stop_reason="", model="", edit=None, cut=False):
    """`edit` changes a stream's events; `cut` closes the connection half-way through the body."""
    given = anthropic.read_reply({"content": content or [], "usage": usage})

    def answer(request):
        said = obedient(request.prompt) if content is None else given
        counts = given.usage or Usage()
        raw = write_reply(request, replace(said, usage=counts, stop=stop_reason, model=model))
        body = b"\n\n".join([*edit(raw.body.split(b"\n\n")[:-1]), b""]) if edit else raw.body
        return replace(raw, body=body[: len(body) // 2] if cut else body, cut=cut)

    return answer


def count_words(request):
    if words := request.json["messages"][0]["content"].split():
        return as_json({"input_tokens": FRAME + len(words)})
    return error(400, "invalid_request_error", "text must not be blank")(request)


@contextmanager
def serve_upstream(latency=0.0):
    """It gives the answers in `script`, in order, and after them its `usual` one."""
    upstream = SimpleNamespace(requests=[], headers=[], script=[], usual=reply(), latency=latency)

    async def handle(http, path):
        request = read_request("/v1/messages", await http.read())
        upstream.requests.append(request.json)
        upstream.headers.append(http.headers)
        if (key := http.headers.get("x-api-key")) != KEY:
            answer = error(401, "authentication_error", f"invalid x-api-key {key}")
        elif upstream.script:
            answer = upstream.script.pop(0)
        else:
            answer = count_words if path.endswith("/count_tokens") else upstream.usual
        raw = await asyncio.to_thread(lambda: time.sleep(upstream.latency) or answer(request))
        return response(raw)

    with listen(handle) as server:
        upstream.url = server.url
        yield upstream


@contextmanager
def as_provider(monkeypatch):
    """An upstream that tare takes for the provider, and retries without a long wait."""
    monkeypatch.setattr("tare.provider.FIRST_WAIT_SECONDS", 0.001)
    with serve_upstream() as upstream:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", upstream.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield upstream
