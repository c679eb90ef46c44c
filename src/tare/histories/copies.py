"""Requests that are recorded more than once, and paid for once."""

from collections.abc import Hashable, Sequence

from tare.conversation import Conversation, Request, requests_of
from tare.histories.agents import AGENTS


def mark_copies(conversations: Sequence[Conversation]) -> None:
    """Leave one of each request billed: the parent's, else the largest, else the first."""
    for host in {conversation.host for conversation in conversations} & AGENTS.keys():
        AGENTS[host].mark_copies(conversations)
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
    """Whether two different requests share a message id, as behind some gateways.

    A subagent's copy has a new request id too, so it never counts as different.
    """
    ids = {request.request_id, rival.request_id}
    return len(ids) == 2 and None not in ids and not request.by_subagent
