"""From a Claude Code reply's rows to the requests that were paid for."""

import re

from msgspec.structs import replace

from tare.conversation import Conversation, Request, Usage
from tare.histories.agents.claude_code import rows
from tare.histories.readers.base import name

_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_THINKING = re.compile(b'thinking"').search
_BLOCK_BYTES = 120
"""The JSON around a content block, with a call's id."""
_SPARSEST_BYTES, _USUAL_BYTES, _SLACK_TOKENS = 12, 4, 20


class OpenReply:
    """A reply whose rows may not all have come. Each repeats its usage, as it then stood."""

    __slots__ = ("answered", "counts", "free", "request", "size")

    def __init__(self, request: Request, counts: rows.MessageCounts) -> None:
        self.request, self.counts = request, counts
        self.size = 0
        self.answered = self.free = False

    def goes_on_in(self, row: rows.SessionRow, message_id: str | None, usage: Usage) -> bool:
        request = self.request
        if message_id != request.message_id or row.request_id != request.request_id:
            return False
        # Some relays give every reply one id. A result can come between the rows of one reply,
        # but the next reply has another context.
        same = row.request_id or not self.answered or usage.context == request.usage.context
        return bool(message_id and same)

    def take(self, message: rows.SessionMessage, counts: rows.MessageCounts, usage: Usage) -> None:
        request = self.request
        if counts.iterations or (usage != request.usage and usage.total > request.usage.total):
            request.usage, self.counts = usage, counts
        # Thinking's signature is long, and no output.
        if (size := len(message.content) - _BLOCK_BYTES) > 0 and not _THINKING(
            message.content, 0, 40
        ):
            self.size += size
        if message.stop_reason == "refusal" and not usage.output:
            category = message.stop_details and message.stop_details.category
            self.free = category not in _BILLED_REFUSALS

    def close(self, conversation: Conversation) -> None:
        """Settles the request, which is the conversation's last."""
        request, counts = self.request, self.counts
        request.tier, request.region = counts.tier(), "us" if counts.inference_geo == "us" else ""
        request.billed = not self.free
        if self.size > _SPARSEST_BYTES * (request.usage.output + _SLACK_TOKENS):
            request.unwritten = self.size // _USUAL_BYTES - request.usage.output
        if counts.iterations:
            _split(conversation, request, counts.iterations)


def _split(conversation: Conversation, whole: Request, steps: list[rows.MessageCounts]) -> None:
    """The usage of a reply sums its own model's passes, and leaves every other step out."""
    serving = next((x.model for x in steps if x.type == "fallback_message"), None)
    passes: list[Request] = []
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
            request.model = name(
                step.model, whole.model if step.type == "compaction" else "unknown"
            )
            conversation.asides.append(request)
            compacted |= step.type == "compaction"
    if len(passes) > 1 and Usage.sum(x.usage for x in passes).total == whole.usage.total:
        passes[0].added = whole.added
        last = replace(whole, usage=passes[-1].usage, added=(), compacted=passes[-1].compacted)
        conversation.requests[-1:] = [*passes[:-1], last]
    elif passes:
        whole.compacted = passes[0].compacted
