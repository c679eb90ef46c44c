"""A Codex fork begins with some or all of its parent's counts, under new times."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from tare.conversation import Conversation, Request, requests_of

_REPLAY_GAP = timedelta(seconds=1)
"""No model answers twice within this, so such counts were copied."""


def mark_inherited(conversations: Sequence[Conversation]) -> None:
    by_id = {conversation.id: conversation for conversation in conversations}
    for fork in conversations:
        if fork.forked_from is None:
            continue
        parent = by_id.get(fork.forked_from)
        paid = {x.usage for x in requests_of([parent])} if parent and parent is not fork else set()
        copies = [x for x in requests_of([fork]) if x.usage in paid]
        for request in copies if paid else fork.requests[: _opening_burst(fork.requests)]:
            request.billed = False


def _opening_burst(requests: Sequence[Request]) -> int:
    """Counts the first requests that follow each other too quickly to be real."""
    length = 0
    for index, (earlier, later) in enumerate(pairwise(requests)):
        if not (earlier.time and later.time and later.time - earlier.time <= _REPLAY_GAP):
            break
        length = index + 2
    return length
