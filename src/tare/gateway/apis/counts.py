"""Where each API, and each server that imitates one, puts its counts of tokens."""

from typing import Any

import msgspec

from tare.conversation import Usage
from tare.conversation.reported import AnthropicCounts, InclusiveCounts
from tare.gateway.apis.content import at
from tare.gateway.apis.forms import Json


def of_anthropic(usage: Any) -> AnthropicCounts | None:
    """Read Anthropic's counts. As for each API, a server that counts nothing gives None."""
    if at(usage, "output_tokens") is None:
        return None
    counts = msgspec.convert(usage, AnthropicCounts)
    return counts if counts.usage().context or counts.iterations else None


def of_openai(usage: Any) -> InclusiveCounts | None:
    """Chat Completions and Responses name the same counts differently."""
    is_chat = at(usage, "prompt_tokens") is not None
    given, made = ("prompt", "completion") if is_chat else ("input", "output")
    details = at(usage, f"{given}_tokens_details")
    return _whole(
        input_tokens=at(usage, f"{given}_tokens"),
        cached_input_tokens=at(details, "cached_tokens")
        or at(usage, "prompt_cache_hit_tokens")  # DeepSeek
        or at(usage, "cache_read_input_tokens")  # LiteLLM, for Claude
        or at(usage, "cached_tokens"),  # Moonshot
        cache_write_input_tokens=at(details, "cache_write_tokens")
        or at(details, "cache_creation_tokens")  # LiteLLM
        or at(usage, "cache_creation_input_tokens"),
        long_cache_write_tokens=at(details, "cache_write_tokens_details", "ttl_12h_tokens")
        or at(details, "cache_creation_token_details", "ephemeral_1h_input_tokens"),  # LiteLLM
        output_tokens=at(usage, f"{made}_tokens"),
        reasoning_output_tokens=at(usage, f"{made}_tokens_details", "reasoning_tokens"),
        total_tokens=at(usage, "total_tokens"),
    )


def openai_details(usage: Usage) -> Json:
    """The details of the input, as OpenAI writes them."""
    details: Json = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    if long := usage.cache_write_1h:
        lifetimes = {"ttl_12h_tokens": long, "ttl_30m_tokens": usage.cache_write - long}
        details["cache_write_tokens_details"] = lifetimes
    return details


def of_gemini(usage: Any) -> InclusiveCounts | None:
    def count(name: str) -> Any:
        return at(usage, f"{name}TokenCount") or 0

    return _whole(
        input_tokens=count("prompt") + count("toolUsePrompt"),
        cached_input_tokens=count("cachedContent"),
        output_tokens=count("candidates") + count("thoughts"),
        total_tokens=count("total"),
    )


def _whole(**given: object) -> InclusiveCounts | None:
    counts = msgspec.convert(given, InclusiveCounts)
    return counts if counts.input_tokens and counts.output_tokens is not None else None
