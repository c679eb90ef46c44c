"""The model of a fault run, on a gateway of its own. It counts requests and keeps none."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from tare.frameworks.adapter import TextProtocol
from tare.frameworks.faults.errors import bad_request, rate_limit
from tare.frameworks.faults.result import MAX_REQUESTS, Fault
from tare.frameworks.proof import script_lines
from tare.frameworks.workload import INPUT, TOOL
from tare.gateway import Call, ModelRequest, Prompt, RawReply, Reply, refusal, write_reply
from tare.gateway.server import listen, response, route


class FaultyModel:
    def __init__(self, fault: Fault, protocol: TextProtocol | None) -> None:
        self._fault, self._protocol = fault, protocol
        self.requests = 0
        self.is_past_limit = False
        self.last_request_at = 0.0
        """By `time.monotonic`."""

    def answer(self, request: ModelRequest) -> RawReply:
        self.last_request_at = time.monotonic()
        if self.requests == MAX_REQUESTS:
            self.is_past_limit = True
            return refusal(400, f"tare stops a run at {MAX_REQUESTS} requests")
        self.requests += 1
        if self._fault == "rate-limit":
            return rate_limit(request.api)
        if self._fault == "bad-request":
            return bad_request(request.api)
        return write_reply(request, self._reply(request.prompt))

    def _reply(self, prompt: Prompt) -> Reply:
        """A framework that starts its conversation again gets the call again, as from a model."""
        wants_to_call = self._fault == "endless" or not prompt.turn
        # A new input each time meets the limit on steps, and no check for a repeated call.
        given = f"{INPUT}-{self.requests}" if self._fault == "endless" else INPUT
        closing = script_lines(self._protocol).closing_text
        if self._protocol:
            call = self._protocol.call.replace("{tool}", TOOL).replace("{input}", given)
            text = call if wants_to_call else closing
            if prompt.forced_tool:
                return Reply(calls=(Call(prompt.forced_tool, json.loads(text)),))
            return Reply(text)
        # A framework may put a prefix on a tool's name, and a model calls the name that it sees.
        name = next((name for name in prompt.tools if name.endswith(TOOL)), None)
        if name and wants_to_call and not _forbids_calls(prompt):
            return Reply(calls=(Call(name, {"input": given}),))
        return Reply(closing)


def _forbids_calls(prompt: Prompt) -> bool:
    """A provider enforces `tool_choice: none`, so a framework can end a loop with it."""
    return "none" in prompt.settings.get("tool_choice", "").lower()


@contextmanager
def serve_model(model: FaultyModel) -> Iterator[str]:
    """Gives its address. One request is read at a time, so a flood cannot fill tare's memory."""
    turn = asyncio.Lock()

    async def answer(request: ModelRequest, *_: object) -> web.StreamResponse:
        return response(model.answer(request))

    async def handle(http: web.BaseRequest, path: str) -> web.StreamResponse:
        async with turn:
            return await route(answer, http, path)

    with listen(handle) as server:
        yield server.url
