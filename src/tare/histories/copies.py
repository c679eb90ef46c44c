"""Requests that are recorded more than once, and paid for once."""

from collections.abc import Hashable, Sequence
from datetime import timedelta
from itertools import pairwise

from tare.conversation import Conversation, Request, requests_of

_REPLAY_GAP = timedelta(seconds=1)
"""No model answers twice within this, so such counts were copied."""


def mark_copies(conversations: Sequence[Conversation]) -> None:
    """Leave one of each request billed: the parent's, else the largest, else the first."""
    _mark_inherited(conversations)
    kept: dict[Hashable, Request] = {}
    shared = _shared_ids(conversations)
    for conversation in sorted(conversations, key=lambda x: x.subagent):
        for request in requests_of([conversation]):
            if request.message_id is None or not request.billed:
                continue
            key: Hashable = request.message_id
            if key in shared:
                key = key, request.time, request.usage.context
            rival = kept.setdefault(key, request)
            if _reuses_id(request, rival):
                key = request.message_id, request.request_id or ""
                rival = kept.setdefault(key, request)
            if rival is request:
                continue
            if request.by_subagent == rival.by_subagent and request.usage.total > rival.usage.total:
                kept[key], request = request, rival
            request.billed = False


def _shared_ids(conversations: Sequence[Conversation]) -> set[str | None]:
    """The ids that a relay gave to several replies, with no request id to tell them apart."""
    contexts: dict[str | None, int] = {}
    return {
        x.message_id
        for x in requests_of(conversations)
        if x.request_id is None
        and contexts.setdefault(x.message_id, x.usage.context) != x.usage.context
    }


def _reuses_id(request: Request, rival: Request) -> bool:
    """Some gateways give one id to many messages. A side chain's copy has a new request id too."""
    ids = {request.request_id, rival.request_id}
    return len(ids) == 2 and None not in ids and not request.by_subagent


def _mark_inherited(conversations: Sequence[Conversation]) -> None:
    """A Codex fork begins with some or all of its parent's counts, under new times."""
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
    length = 0
    for index, (earlier, later) in enumerate(pairwise(requests)):
        if not (earlier.time and later.time and later.time - earlier.time <= _REPLAY_GAP):
            break
        length = index + 2
    return length
