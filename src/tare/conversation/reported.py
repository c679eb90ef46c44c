"""A provider's own counts for a reply, read one way for transcripts, recordings and relays."""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from tare.conversation.record import Request, Usage

RequiredCount = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
"""A count that every reply has. A null, or one beyond any real usage, is damage."""
Count = RequiredCount | None
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
"""Anthropic bills a refusal in these categories even if it comes before any output."""
_STANDARD_TIERS = ("", "auto", "default", "standard", "standard_only", "unspecified", "on_demand")


def tier_of(name: str | None) -> str:
    """Gives the name under which a service tier is priced. The standard tier's is empty."""
    tier = (name or "").lower()
    if tier in _STANDARD_TIERS:
        return ""
    return "fast" if tier == "priority" else tier


def is_free_refusal(stop: str | None, category: str | None, usage: Usage) -> bool:
    """Anthropic does not bill most refusals that come before any output."""
    return stop == "refusal" and not usage.output and category not in _BILLED_REFUSALS


class CacheWrites(msgspec.Struct, gc=False):
    ephemeral_5m_input_tokens: Count = 0
    ephemeral_1h_input_tokens: Count = 0

    def total(self) -> int:
        return (self.ephemeral_5m_input_tokens or 0) + (self.ephemeral_1h_input_tokens or 0)


class AnthropicCounts(msgspec.Struct, gc=False):
    """A message's `usage`, or one of its `iterations`."""

    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation: CacheWrites | None = None
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    type: str | None = None
    model: str | None = None
    iterations: "list[AnthropicCounts] | None" = None

    def usage(self) -> Usage:
        write, hour = self.cache_creation_input_tokens or 0, 0
        if split := self.cache_creation:
            # The split by lifetime is all zeros behind a relay, and a stream does not update it.
            hour = split.ephemeral_1h_input_tokens or 0
            write = max(write, hour + (split.ephemeral_5m_input_tokens or 0))
        read = self.cache_read_input_tokens or 0
        return Usage(self.input_tokens or 0, write, read, self.output_tokens or 0, hour)

    def disagrees(self) -> bool:
        """Whether its total of cache writes is below the sum of their lifetimes."""
        total, split = self.cache_creation_input_tokens, self.cache_creation
        return bool(total and split and split.total() > total)

    def tier(self) -> str:
        # Anthropic's `priority` is reserved capacity, which has no list price of its own.
        return "batch" if self.service_tier == "batch" else tier_of(self.speed)

    def region(self) -> str:
        return "us" if self.inference_geo == "us" else ""


def split_iterations(
    whole: Request, steps: list[AnthropicCounts]
) -> tuple[list[Request], list[Request]]:
    """Splits a reply that took several iterations into steps of the context, and asides.

    A reply's usage sums the passes of its own model. It leaves out a compaction, an advisor and a
    declined attempt, which were paid for too.
    """
    serving = next((x.model for x in steps if x.type == "fallback_message"), None)
    passes: list[Request] = []
    asides: list[Request] = []
    compacted = whole.compacted
    for index, step in enumerate(steps):
        key = whole.message_id and f"{whole.message_id}/{index}"
        request = Request(whole.model, step.usage(), whole.time, key, whole.request_id)
        request.region, request.by_subagent = whole.region, whole.by_subagent
        attempt = step.type in ("message", "fallback_message")
        if attempt and (serving is None or step.model in (serving, None)):
            request.tier, request.compacted, compacted = whole.tier, compacted, False
            passes.append(request)
        # An attempt that was declined before any output is free in most categories.
        elif request.usage.output if attempt else request.usage.total:
            request.model = step.model or (whole.model if step.type == "compaction" else "unknown")
            asides.append(request)
            compacted |= step.type == "compaction"
    if len(passes) > 1 and Usage.sum(x.usage for x in passes).total == whole.usage.total:
        passes[0].added = whole.added
        last = replace(whole, usage=passes[-1].usage, added=(), compacted=passes[-1].compacted)
        return [*passes[:-1], last], asides
    if passes:
        whole.compacted = passes[0].compacted
    return [whole], asides


class InclusiveCounts(msgspec.Struct, frozen=True, gc=False):
    """Counts whose input includes the cache, as all providers but Anthropic give them.

    The fields have the names that Codex writes.
    """

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    """Includes reasoning, unless the total shows otherwise."""
    reasoning_output_tokens: Count = 0
    total_tokens: Count = 0
    long_cache_write_tokens: Count = 0
    """The part of the cache writes that is kept for 12 hours."""

    def usage(self) -> Usage:
        context, output = self.input_tokens or 0, self.output_tokens or 0
        read = min(context, self.cached_input_tokens or 0)
        write = min(context - read, self.cache_write_input_tokens or 0)
        reasoning = self.reasoning_output_tokens or 0
        if self.total_tokens == context + output + reasoning:  # xAI counts it beside the output
            output += reasoning
        long = min(write, self.long_cache_write_tokens or 0)
        return Usage(context - read - write, write, read, output, long)

    def disagrees(self) -> bool:
        """Whether its total is not the sum of its parts, or its cache exceeds its input."""
        cached = (self.cached_input_tokens or 0) + (self.cache_write_input_tokens or 0)
        has_other_total = bool(self.total_tokens) and self.total_tokens != self.usage().total
        return cached > (self.input_tokens or 0) or has_other_total

    def since(self, earlier: "InclusiveCounts") -> "InclusiveCounts":
        """What a running total has grown by."""
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(earlier), strict=True)
        return InclusiveCounts(*(max(0, (now or 0) - (then or 0)) for now, then in pairs))
