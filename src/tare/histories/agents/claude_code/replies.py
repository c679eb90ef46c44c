"""Joins the rows of a Claude Code reply into the requests that were paid for."""

import re

from tare.conversation import BYTES_A_TOKEN, Conversation, Request, Usage
from tare.conversation.reported import AnthropicCounts, is_free_refusal, split_iterations
from tare.histories.agents.claude_code import rows
from tare.histories.readers.base import safe_name

_THINKING = re.compile(b'thinking"').search
_BLOCK_BYTES = 120
"""The JSON around a content block, with a call's id."""
_TYPE_WITHIN_BYTES = 40
"""A content block names its type this near its start."""
_MOST_BYTES_A_TOKEN = 12
"""No real text is this sparse, so a reply that seems so was counted before it had ended."""
_SLACK_TOKENS = 20
"""This margin keeps a very short reply from seeming undercounted."""


class OpenReply:
    """A reply whose rows may not all have come. Each repeats its usage, as it then stood."""

    __slots__ = ("answered", "counts", "free", "request", "size")

    def __init__(self, request: Request, counts: AnthropicCounts) -> None:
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

    def take(self, message: rows.SessionMessage, counts: AnthropicCounts, usage: Usage) -> None:
        request = self.request
        if counts.iterations or (usage != request.usage and usage.total > request.usage.total):
            request.usage, self.counts = usage, counts
        # Thinking's signature is long, and no output.
        if not _THINKING(message.content, 0, _TYPE_WITHIN_BYTES):
            self.size += max(0, len(message.content) - _BLOCK_BYTES)
        if message.stop_reason == "refusal":
            category = message.stop_details.category if message.stop_details else None
            self.free = is_free_refusal(message.stop_reason, category, usage)

    def close(self, conversation: Conversation) -> None:
        """Settles the request, which is the conversation's last."""
        request, counts = self.request, self.counts
        request.tier, request.region = counts.tier(), counts.region()
        request.billed = not self.free
        if self.size > _MOST_BYTES_A_TOKEN * (request.usage.output + _SLACK_TOKENS):
            request.unwritten = self.size // BYTES_A_TOKEN - request.usage.output
        if counts.iterations:
            conversation.requests[-1:], asides = split_iterations(request, counts.iterations)
            for aside in asides:
                aside.model = safe_name(aside.model, "unknown")
            conversation.asides += asides
