"""Exchanges with the real providers, recorded by pydantic-ai's tests. See ../shared/exchanges."""

import json
import re
from pathlib import Path

import pytest

from tare.gateway import RawReply
from tare.gateway.recording import read_recording
from tare.gateway.server import response
from tests.gateway.relaying import asking, relaying

FILES = sorted((Path(__file__).parents[3] / "shared/exchanges").glob("*/*.json"))
APIS = {"messages": "anthropic", "completions": "openai"}


def billed(api, text):
    """The context, the part read from the cache, and the output: from the text, with no parser."""

    def last(*names):
        return sum(int([0, *re.findall(rf'"{name}": ?(\d+)', text)][-1]) for name in names)

    if api == "gemini":
        output = last("candidatesTokenCount", "thoughtsTokenCount")
        return last("totalTokenCount") - output, last("cachedContentTokenCount"), output
    if api == "anthropic":
        inputs = "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"
        return last(*inputs), last("cache_read_input_tokens"), last("output_tokens")
    text = text[text.rindex('"usage":', 0, text.rindex('"total_tokens"')) :]
    text = text[: text.index('"total_tokens"')]
    context = last("input_tokens", "prompt_tokens")
    return context, last("cached_tokens"), last("output_tokens", "completion_tokens")


@pytest.mark.parametrize("source", FILES, ids=lambda path: path.stem)
def test_replies_arrive_byte_for_byte_and_usage_is_the_providers(source, tmp_path):
    real = json.loads(source.read_text())
    raws = [RawReply(x["status"], x["content_type"], x["response"].encode()) for x in real]
    left = iter(raws)

    async def provider(http, path):
        return response(next(left))

    with relaying(provider, tmp_path / "real.tare") as url:
        for sent, raw in zip(real, raws, strict=True):
            with asking(url, sent["path"], json.dumps(sent["request"]).encode()) as got:
                assert RawReply(got.status, got.headers["content-type"], got.read()) == raw
    recorded = read_recording(tmp_path / "real.tare").exchanges
    assert [(x.request.json, x.raw) for x in recorded] == [
        (x["request"], raw) for x, raw in zip(real, raws, strict=True)
    ]
    for exchange in recorded:
        assert exchange.api == APIS.get(source.parent.name, source.parent.name)
        assert exchange.request.model and exchange.request.prompt.of("user", "result")
        if exchange.raw.status == 200:
            reply, text = exchange.reply, exchange.raw.body.decode()
            usage = reply.usage
            assert (usage.context, usage.cache_read, usage.output) == billed(exchange.api, text)
            assert reply.text or reply.calls
