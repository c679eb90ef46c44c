"""One conversation through a proxy: what the model then read, and what the cache still held.

Scenarios and histories both go this way. Requests are shaped and marked as Claude Code sends them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from tare.conversation import Usage
from tare.conversation.cache import PromptCache, Segment
from tare.gateway import Json, Prompt, Reply, read_request
from tare.gateway.apis.forms import FIXED_KINDS
from tare.gateway.metering import segments, tokens_of
from tare.savers.proxies import ProxyConnection
from tare.savers.proxy_harms import ProxyHarm, reply_harms, request_harms

_MARK = {"cache_control": {"type": "ephemeral"}}
_LONGEST_TASK = 2000
"""In characters. A longer prompt may hold a pasted log, which a proxy is free to shorten."""

FIXED = "fixed", ""
"""The tools and the system prompt, among the keys of `ProxiedRequest.growth`."""


class ProxiedRequest(NamedTuple):
    """What a proxy did to one request."""

    results: dict[str, str]
    """What the model read of each result so far, by its call's id."""
    sent_tokens: int
    growth: Counter[tuple[str, str]]
    """The tokens that the proxy added, or took off if negative, by kind of piece and call."""
    lost_tokens: int
    """The tokens of the previous request that the proxy kept this one from reading from cache."""
    own_requests: list[tuple[str, Usage]]
    """The model and the usage of each further request that the proxy made."""


class _CacheTracker:
    """Simulates the prompt cache for the requests of one side: with the proxy, or without.

    A proxy never sees the host's own prompt, which is cached or lost with the tools and system
    prompt.
    """

    def __init__(self, count: Callable[[str], int]) -> None:
        self._count, self._cache, self._context = count, PromptCache(), 0

    def send(self, prompt: Prompt, host_tokens: int) -> Usage:
        fixed = tuple(x.text for x in prompt.of(*FIXED_KINDS))
        sent = [Segment(fixed, host_tokens), *segments(prompt, self._count)]
        return self._cache.send(prompt.model, sent, marks=True)

    def missed(self, usage: Usage) -> int:
        """The tokens of the conversation's last request that this next one did not read."""
        missed, self._context = self._context - usage.cache_read, usage.context
        return max(0, missed)


class ProxyConversation:
    """Sends a conversation through a proxy, and compares each request with the original."""

    def __init__(
        self,
        line: ProxyConnection,
        name: str,
        tools: Sequence[str],
        count: Callable[[str], int],
        host_tokens: int = 0,
    ) -> None:
        """The name keeps conversations apart for a proxy that knows them by their system prompt.

        `host_tokens` is the size of the host's own prompt, whose text tare does not have.
        """
        self._line, self._count, self._host_tokens = line, count, host_tokens
        self._system = f"You are the agent of conversation {name}."
        self._tools = [{"name": tool, "input_schema": {"type": "object"}} for tool in tools]
        self._straight, self._proxied = _CacheTracker(count), _CacheTracker(count)
        self._messages: list[Json] = []
        self._task = ""

    def send(
        self, model: str, blocks: Sequence[Json], reply: Reply, task: str = ""
    ) -> ProxiedRequest:
        """Send the next message, to which the model gives `reply`. Raises `SaverFault`.

        `task` is the text of the block that the user typed, if there is one.
        """
        if task:
            self._task = task if len(task) <= _LONGEST_TASK else ""
        body = self._body(model, blocks)
        self._messages += [_message("user", blocks), _message("assistant", _reply_blocks(reply))]
        exchanges, answer = self._line.send(body, reply)
        sent, prompts = _prompt_of(body), [x.request.prompt for x in exchanges]
        arrived = max(reversed(prompts), key=lambda x: len(x.pieces))
        if harms := [*request_harms(sent, arrived, self._task), *reply_harms(reply, answer)]:
            raise ProxyHarm(f"the proxy {'; it '.join(harms)}")
        straight = self._straight.send(sent, self._host_tokens)
        lost, own_requests = -self._straight.missed(straight), []
        for prompt in prompts:
            has_hosts = any(self._system in x.text for x in prompt.of("system"))
            usage = self._proxied.send(prompt, self._host_tokens if has_hosts else 0)
            if prompt is arrived:
                lost += self._proxied.missed(usage)
            else:
                own_requests.append((prompt.model, usage))
        results: dict[str, str] = {}
        for piece in arrived.of("result"):
            results[piece.call_id] = results.get(piece.call_id, "") + piece.text
        growth = self._tokens_by_part(arrived)
        growth.subtract(self._tokens_by_part(sent))
        return ProxiedRequest(results, straight.context, growth, max(0, lost), own_requests)

    def _body(self, model: str, blocks: Sequence[Json]) -> Json:
        return {
            "model": model,
            "max_tokens": 32_000,
            "thinking": {"type": "adaptive"},
            "tools": self._tools,
            "system": [text_block(self._system) | _MARK],
            "messages": [*self._messages, _message("user", [*blocks[:-1], blocks[-1] | _MARK])],
        }

    def _tokens_by_part(self, prompt: Prompt) -> Counter[tuple[str, str]]:
        tokens: Counter[tuple[str, str]] = Counter()
        for x in prompt.pieces:
            key = FIXED if x.kind in FIXED_KINDS else (x.kind, x.call_id)
            tokens[key] += tokens_of(x, self._count)
        return tokens


def text_block(words: str) -> Json:
    return {"type": "text", "text": words}


def result_block(call_id: str, text: str) -> Json:
    return {"type": "tool_result", "tool_use_id": call_id, "content": text}


def _message(role: str, blocks: Sequence[Json]) -> Json:
    return {"role": role, "content": blocks}


def _reply_blocks(reply: Reply) -> list[Json]:
    uses = (
        {"type": "tool_use", "id": x.id, "name": x.name, "input": x.arguments} for x in reply.calls
    )
    return [text_block(reply.text), *uses] if reply.text else [*uses]


def _prompt_of(body: Json) -> Prompt:
    request = read_request("/v1/messages", msgspec.json.encode(body))
    assert request
    return request.prompt
