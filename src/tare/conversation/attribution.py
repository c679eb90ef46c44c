"""Where one conversation's tokens went.

The provider counted each request's whole context, so the growth between two requests is known.
Only its split among the texts that were added is estimated. Each text is then charged for every
request that carried it.

1. The fixed prompt is a conversation's first request, less the user's own message.
2. The provider's counts show how much the context grew from one request to the next. The model's
   reply has a count of its own. The rest of the growth is shared among the other new texts by size.
3. A text is given at most one token for each 1.5 bytes. Growth beyond that is not attributed.
4. A text is charged on every request that carried it. In each request, the oldest tokens get the
   price of a cache read, the next that of a cache write, and the newest that of plain input, in the
   amounts that the provider counted.
5. After a compaction, only the fixed prompt is still carried. If a context shrinks without a
   compaction, all its older texts shrink in proportion.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from tare.conversation.cost import Pricing, Rates, context_cost, total_cost
from tare.conversation.record import (
    BYTES_A_TOKEN,
    Conversation,
    Kind,
    Part,
    Request,
    Source,
    Usage,
    source,
)

FEWEST_BYTES_A_TOKEN = 1.5
"""No text is denser, so growth beyond what this explains stays unattributed."""
MOST_BYTES_A_TOKEN = 8.0
"""No text is sparser, so a context that grew by less must have dropped older text."""
FRAME_BYTES = 80
"""The host and the API wrap about this much around each text."""

_ROUNDING_TOKENS = 1e-6
"""Sizes are sums of floats, so two that should be equal may differ by this much."""
_NARROWEST_SPAN = 1e-3
"""An empty span of the context is priced as one this many tokens wide, to get its rate."""

_REPLY, _UNKNOWN = source(Kind.REPLY), source(Kind.UNKNOWN)

_NewText = tuple[Source, float, Part | None]
"""A text that entered the context: its source, its tokens, and its part if it has one."""


class TextCost(msgspec.Struct, frozen=True, gc=False):
    """What one text cost, over all the requests that carried it."""

    source: Source
    entered: float
    """Its size in tokens."""
    tokens: float
    """Its size, counted once for each request that carried it."""
    cost: float
    part: Part | None = None
    at: int = 0
    """The index of the first request that carried it."""


@dataclass(slots=True)
class TextCostSum:
    """Adds up the costs of several texts, such as all the results of one tool."""

    count: int = 0
    entered: float = 0.0
    tokens: float = 0.0
    cost: float = 0.0

    def add(self, text_cost: "TextCost | TextCostSum", scale: float = 1.0) -> None:
        self.count += text_cost.count if isinstance(text_cost, TextCostSum) else 1
        self.entered += text_cost.entered * scale
        self.tokens += text_cost.tokens * scale
        self.cost += text_cost.cost * scale


class AttributedCosts(msgspec.Struct, frozen=True):
    """One conversation's bill, split among the texts that it held."""

    text_costs: list[TextCost]
    requests: int
    """How many of its requests were billed."""
    prefix_cost: float
    """What one more token of fixed prompt would have cost."""


class _ContextSplit(msgspec.Struct, frozen=True, gc=False):
    """One request's context in three parts: the fixed prompt, older text, and new texts."""

    request: Request
    fixed: float
    older: float
    kept: float
    """The share of the earlier text that is still there."""
    new_texts: list[_NewText]


def attribute(conversation: Conversation, pricing: Pricing) -> AttributedCosts:
    """Splits a conversation's bill among its texts.

    It goes from the last request to the first, so that what a token will cost in later requests is
    known when the text that brings it is reached.
    """
    splits = list(_splits(conversation.requests)) if conversation.requests else []
    text_costs = []
    fixed_tokens = fixed_cost = prefix_cost = output_tokens = output_cost = 0.0
    later_requests = later_cost = 0.0  # for a token that is in the context now
    for at in reversed(range(len(splits))):
        split = splits[at]
        request, billed = split.request, split.request.billed
        fixed_rate, older_rate, new_rate, output_rate = _rates(
            split, pricing(request) if billed else None
        )
        turns, price = billed + later_requests, new_rate + later_cost
        if turns:
            text_costs += [
                TextCost(origin, tokens, tokens * turns, tokens * price, part, at)
                for origin, tokens, part in split.new_texts
            ]
        later_requests, later_cost = split.kept * turns, split.kept * (older_rate + later_cost)
        fixed_tokens += split.fixed * billed
        fixed_cost += split.fixed * fixed_rate
        prefix_cost += fixed_rate
        output_tokens += request.usage.output * billed
        output_cost += request.usage.output * output_rate
    first_fixed = splits[0].fixed if splits else 0
    text_costs.append(TextCost(source(Kind.FIXED), first_fixed, fixed_tokens, fixed_cost))
    text_costs.append(TextCost(source(Kind.OUTPUT), output_tokens, output_tokens, output_cost))
    for request in conversation.asides:
        if request.billed:
            size = request.usage.total
            text_costs.append(
                TextCost(source(Kind.UNKNOWN), size, size, total_cost([request], pricing) or 0)
            )
    return AttributedCosts(text_costs, sum(split.request.billed for split in splits), prefix_cost)


def fixed_prompt_tokens(first: Request) -> float:
    """Estimates the fixed prompt: all of the first request but the user's opening."""
    return max(0.0, first.usage.context - _usual_tokens(_opening(first)))


def _opening(first: Request) -> list[Part]:
    # What the host adds before the first request is part of its fixed prompt.
    return [part for part in first.added if part.source.kind is not Kind.REMINDER]


def _splits(requests: Sequence[Request]) -> Iterator[_ContextSplit]:
    first = previous = requests[0]
    prompt = fixed_prompt_tokens(first)
    held = first.usage.context - prompt
    new_texts = _share_among(_opening(first), held)
    yield _ContextSplit(first, prompt, 0, 0, new_texts)
    for request in requests[1:]:
        context = request.usage.context
        fixed = min(prompt, context)
        room = context - fixed
        if request.compacted:
            older, new_texts = 0.0, _after_compaction(request.added, room)
        else:
            older, new_texts = _after_reply(request.added, previous, held, room)
        yield _ContextSplit(request, fixed, older, older / held if held else 0, new_texts)
        held, previous = room, request


def _after_compaction(parts: Sequence[Part], room: float) -> list[_NewText]:
    given = min(room, _usual_tokens(parts))
    return [*_share_among(parts, given), *_new_text(Kind.SUMMARY, room - given)]


def _after_reply(
    parts: Sequence[Part], previous: Request, held: float, room: float
) -> tuple[float, list[_NewText]]:
    """Splits a context that follows a reply into the older tokens that are left, and new texts."""
    size, growth = _size(parts), room - held
    written = previous.reply_size / BYTES_A_TOKEN
    if growth < size / MOST_BYTES_A_TOKEN:
        given = min(room, size / BYTES_A_TOKEN)
        reply = min(room - given, written)
        return room - given - reply, [*_new_text(Kind.REPLY, reply), *_share_among(parts, given)]
    reply = min(max(previous.usage.output, written), growth - size / MOST_BYTES_A_TOKEN)
    given = min(growth - reply, (size + FRAME_BYTES * len(parts)) / FEWEST_BYTES_A_TOKEN)
    new_texts = _share_among(parts, given)
    if reply > 0:
        new_texts.insert(0, (_REPLY, reply, None))
    if (unknown := growth - reply - given) > 0:
        new_texts.append((_UNKNOWN, unknown, None))
    return held, new_texts


def _size(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts)


def _usual_tokens(parts: Sequence[Part]) -> float:
    return _size(parts) / BYTES_A_TOKEN


def _share_among(parts: Sequence[Part], tokens: float) -> list[_NewText]:
    """Divides the tokens among the parts, by their size."""
    if len(parts) == 1:
        return [(parts[0].source, tokens, parts[0])]
    whole = _size(parts) + FRAME_BYTES * len(parts)
    return [(x.source, tokens * (x.size + FRAME_BYTES) / whole, x) for x in parts]


def _new_text(kind: Kind, tokens: float) -> list[_NewText]:
    return [(source(kind), tokens, None)] if tokens > 0 else []


def _rates(split: _ContextSplit, rates: Rates | None) -> tuple[float, float, float, float]:
    """The mean price of a token of the fixed prompt, of older text, of new text, and of output."""
    if rates is None:
        return 0, 0, 0, 0
    usage, middle = split.request.usage, split.fixed + split.older
    new = _mean_rate(usage, rates, middle, usage.context)
    if middle < usage.cache_read + _ROUNDING_TOKENS:  # all but the new text was read
        return rates.cache_read / 1e6, rates.cache_read / 1e6, new, rates.output / 1e6
    older = _mean_rate(usage, rates, split.fixed, middle)
    return _mean_rate(usage, rates, 0, split.fixed), older, new, rates.output / 1e6


def _mean_rate(usage: Usage, rates: Rates, start: float, end: float) -> float:
    end = max(end, start + _NARROWEST_SPAN)
    return context_cost(usage, rates, start, end) / (end - start)
