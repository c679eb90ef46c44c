"""What keeps an app's requests from beginning alike, and the same requests with that put right."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from msgspec.structs import replace

from tare.audit.actions.app.pricing import AppRequest
from tare.audit.actions.result import Remedy
from tare.conversation.record import BreakCause
from tare.counting.rough import rough_count
from tare.gateway import Piece
from tare.histories.transcript import RECORDING

_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?\d] )")
"""A number ends one too, since a clock or an id may stand in a text with no full stops."""
_SAME_PROMPT = 0.8
"""System prompts that share this much of their text are versions of one agent's."""
_RECENT_PROMPTS = 20
"""How many agents' prompts a new one is compared with, which keeps the work linear."""


class PrefixFix(NamedTuple):
    """A change that makes requests begin alike."""

    cause: BreakCause
    changes: int
    """How many requests differ in this from the last one like them."""
    requests: list[AppRequest]
    """All the requests, with the fix made."""
    step: Remedy


def steady_tools(requests: Sequence[AppRequest]) -> PrefixFix | None:
    """Sorts the tools, if the app sends the same ones in changing order."""
    orders: dict[frozenset[str], list[str]] = {}
    count = 0
    for request in requests:
        order = [x.text for x in _tools(request.pieces)]
        count += orders.get(frozenset(order), order) != order
        orders[frozenset(order)] = order
    if not count:
        return None
    text = "The same tools come in changing order. Sort them by name before each request."
    step = Remedy(RECORDING, "sort the tools by name", text)
    fixed = [x._replace(pieces=_sorted_tools(x.pieces)) for x in requests]
    return PrefixFix(BreakCause.TOOLS, count, fixed, step)


def _tools(pieces: Sequence[Piece]) -> list[Piece]:
    return list(takewhile(lambda x: x.kind == "tool", pieces))


def _sorted_tools(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """Sorts the tools by name. A cache mark keeps its position."""
    tools = _tools(pieces)
    pairs = zip(sorted(tools, key=lambda x: x.name), tools, strict=True)
    in_order = (replace(tool, cache_seconds=was.cache_seconds) for tool, was in pairs)
    return *in_order, *pieces[len(tools) :]


class _PromptVersions:
    """One agent's system prompt, as several requests had it."""

    def __init__(self, text: str) -> None:
        self.steady = set(_SENTENCE_END.split(text))
        self.latest = text

    def takes(self, text: str) -> bool:
        """Whether the text is another version. If so, only the sentences it shares stay steady."""
        shared = [x for x in _SENTENCE_END.split(text) if x in self.steady]
        if sum(map(len, shared)) < _SAME_PROMPT * max(len(text), len(self.latest)):
            return False
        self.steady = set(shared)
        return True


def steady_system_prompt(requests: Sequence[AppRequest]) -> PrefixFix | None:
    """Moves what changes in the system prompt, such as a clock, to each request's end."""
    texts = ["\n".join(x.text for x in _system(request.pieces)) + "\n" for request in requests]
    agents: list[_PromptVersions] = []
    agent_of: dict[str, _PromptVersions] = {}
    count = 0
    for text in texts:
        if text not in agent_of:
            known = next((x for x in agents[-_RECENT_PROMPTS:] if x.takes(text)), None)
            agent_of[text] = known or _PromptVersions(text)
            if not known:
                agents.append(agent_of[text])
        count += agent_of[text].latest != text
        agent_of[text].latest = text
    if not count:
        return None
    fixed = [
        _moved_to_the_end(request, agent_of[text].steady)
        for request, text in zip(requests, texts, strict=True)
    ]
    lines = (_first_changing_line(text, agent.steady) for text, agent in agent_of.items())
    line = min(filter(None, lines), default=1)
    advice = (
        f"Line {line:,} of the system prompt is the first that differs between requests. Move what "
        "changes, such as a clock or a name, into the user's message, and leave it there in later "
        "turns."
    )
    step = Remedy(RECORDING, f"move what changes in line {line:,} to the user's message", advice)
    return PrefixFix(BreakCause.PROMPT, count, fixed, step)


def _opening(pieces: Sequence[Piece]) -> list[Piece]:
    return list(takewhile(lambda x: x.kind in ("tool", "system"), pieces))


def _system(pieces: Sequence[Piece]) -> list[Piece]:
    return [x for x in _opening(pieces) if x.kind == "system"]


def _first_changing_line(text: str, steady: set[str]) -> int | None:
    same = "".join(takewhile(steady.__contains__, _SENTENCE_END.split(text)))
    return None if same == text else same.count("\n") + 1


def _moved_to_the_end(request: AppRequest, steady: set[str]) -> AppRequest:
    opening, moved = _opening(request.pieces), 0
    for at, piece in enumerate(opening):
        if piece.kind == "system":
            sentences = _SENTENCE_END.split(f"{piece.text}\n")
            opening[at] = replace(piece, text="".join(x for x in sentences if x in steady))
            moved += sum(rough_count(x) for x in sentences if x not in steady)
    pieces = *opening, *request.pieces[len(opening) :]
    return request._replace(pieces=pieces, trailing=request.trailing + round(moved * request.scale))


def moving_window(requests: Sequence[AppRequest]) -> Iterator[tuple[AppRequest, int, int]]:
    """Each request that dropped old turns, and the span of its pieces that it sent again."""
    for request in requests:
        if request.previous is None:
            continue
        old, new = _message_texts(requests[request.previous].pieces), _message_texts(request.pieces)
        same = len(list(takewhile(bool, map(eq, old, new))))  # the messages that both begin with
        for dropped in range(same + 1, len(old)):
            kept = len(old) - dropped
            if old[dropped : dropped + 1] == new[same : same + 1] and (
                old[dropped:] == new[same : same + kept]
            ):
                start = len(request.pieces) - len(new) + same
                yield request, start, start + kept
                break


def _message_texts(pieces: Sequence[Piece]) -> list[str]:
    return [x.text for x in pieces[len(_opening(pieces)) :]]
