"""An async adapter with a stub and a client, which uses all that tare hands it."""

import asyncio
import json
import os
from http.client import HTTPConnection


def stub_model(script):
    assert script.calls

    async def ask(messages, tools):
        system = {"role": "system", "content": os.environ["TARE_SYSTEM"]}
        reply = await script.reply_async([system, *messages], tools)
        if call := reply.call:
            return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        return {"type": "text", "text": reply.text}

    return ask


def client_model(endpoint):
    assert endpoint.calls
    connection = HTTPConnection(endpoint.url.removeprefix("http://"))
    pins = {name: getattr(endpoint, name) for name in ("model", "max_tokens", "temperature")}
    headers = {"content-type": "application/json", "x-api-key": endpoint.api_key}

    def ask(messages, tools):
        body = {**pins, "system": os.environ["TARE_SYSTEM"], "messages": messages, "tools": tools}
        connection.request("POST", "/v1/messages", json.dumps(body).encode(), headers)
        return json.load(connection.getresponse())["content"][-1]

    return lambda *request: asyncio.to_thread(ask, *request)


async def build(model, tools):
    assert os.environ["FROM_THE_MANIFEST"] == "yes"
    functions = {x.name: x.async_function for x in tools}
    schemas = [
        {"name": x.name, "description": x.description, "input_schema": x.parameters} for x in tools
    ]

    async def run():
        messages = [{"role": "user", "content": os.environ["TARE_TASK"]}]
        while (block := await model(messages, schemas))["type"] == "tool_use":
            output = await functions[block["name"]](**block["input"])
            result = {"type": "tool_result", "tool_use_id": block["id"], "content": output}
            messages.append({"role": "assistant", "content": [block]})
            messages.append({"role": "user", "content": [result]})

    return run
