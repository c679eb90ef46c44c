"""Where one conversation's tokens went.

The provider counted each request's whole context, so the growth between two requests is known.
Only its split among the texts that were added is estimated. Each text is then charged for every
request that carried it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from tare.conversation.cost import Pricing, Rates, context_cost, total_cost
from tare.conversation.record import Conversation, Kind, Part, Request, Source, Usage, source

USUAL_BYTES = 4.0
"""Bytes a token, where the provider's counts do not tell."""
DENSEST_BYTES = 1.5
"""Growth past a token for each of these is not the recorded text's, and stays unattributed."""
SPARSEST_BYTES = 8.0
"""Growth short of a token for each of these means that older text was dropped."""
FRAME_BYTES = 80
"""What the host and the API wrap around each text."""

_REPLY, _UNKNOWN = source(Kind.REPLY), source(Kind.UNKNOWN)

Layer = tuple[Source, float, Part | None]


class Charge(msgspec.Struct, frozen=True, gc=False):
    """What one text cost, over all the requests that carried it."""

    source: Source
    entered: float
    tokens: float
    cost: float
    part: Part | None = None
    at: int = 0
    """The index of the first request that carried it."""


@dataclass(slots=True)
class Tally:
    """A running sum of charges."""

    count: int = 0
    entered: float = 0.0
    tokens: float = 0.0
    cost: float = 0.0

    def add(self, charge: "Charge | Tally", scale: float = 1.0) -> None:
        self.count += charge.count if isinstance(charge, Tally) else 1
        self.entered += charge.entered * scale
        self.tokens += charge.tokens * scale
        self.cost += charge.cost * scale


class Ledger(msgspec.Struct, frozen=True):
    charges: list[Charge]
    requests: int
    """How many were billed."""
    prefix_cost: float
    """What one more token of fixed prompt would have cost."""


class _Step(msgspec.Struct, frozen=True, gc=False):
    """One request's context: the fixed prompt, then older text, then the new layers."""

    request: Request
    fixed: float
    older: float
    kept: float
    """The share of the earlier text that is still there."""
    layers: list[Layer]


def attribute(conversation: Conversation, pricing: Pricing) -> Ledger:
    steps = list(_steps(conversation.requests)) if conversation.requests else []
    charges = []
    fixed_tokens = fixed_cost = prefix_cost = output_tokens = output_cost = 0.0
    later_requests = later_cost = 0.0  # for a token that is in the context now
    for at in reversed(range(len(steps))):
        step = steps[at]
        request, billed = step.request, step.request.billed
        fixed_rate, older_rate, new_rate, output_rate = _rates(
            step, pricing(request) if billed else None
        )
        turns, price = billed + later_requests, new_rate + later_cost
        for origin, tokens, part in step.layers if turns else ():
            charges.append(Charge(origin, tokens, tokens * turns, tokens * price, part, at))
        later_requests, later_cost = step.kept * turns, step.kept * (older_rate + later_cost)
        fixed_tokens += step.fixed * billed
        fixed_cost += step.fixed * fixed_rate
        prefix_cost += fixed_rate
        output_tokens += request.usage.output * billed
        output_cost += request.usage.output * output_rate
    first_fixed = steps[0].fixed if steps else 0
    charges.append(Charge(source(Kind.FIXED), first_fixed, fixed_tokens, fixed_cost))
    charges.append(Charge(source(Kind.OUTPUT), output_tokens, output_tokens, output_cost))
    for request in conversation.asides:
        if request.billed:
            size = request.usage.total
            charges.append(
                Charge(source(Kind.UNKNOWN), size, size, total_cost([request], pricing) or 0)
            )
    return Ledger(charges, sum(step.request.billed for step in steps), prefix_cost)


def fixed_prompt_tokens(first: Request) -> float:
    """What a conversation's first request held besides the user's opening."""
    return max(0.0, first.usage.context - _usual(_opening(first)))


def _opening(first: Request) -> list[Part]:
    # What the host adds before the first request is part of its fixed prompt.
    return [part for part in first.added if part.source.kind is not Kind.REMINDER]


def _steps(requests: Sequence[Request]) -> Iterator[_Step]:
    first = previous = requests[0]
    prompt = fixed_prompt_tokens(first)
    held = first.usage.context - prompt
    layers = _spread(_opening(first), held)
    yield _Step(first, prompt, 0, 0, layers)
    for request in requests[1:]:
        context = request.usage.context
        fixed = prompt if prompt < context else context
        room = context - fixed
        if request.compacted:
            older, layers = 0.0, _after_compaction(request.added, room)
        else:
            older, layers = _after_reply(request.added, previous, held, room)
        yield _Step(request, fixed, older, older / held if held else 0, layers)
        held, previous = room, request


def _after_compaction(parts: Sequence[Part], room: float) -> list[Layer]:
    given = min(room, _usual(parts))
    return [*_spread(parts, given), *_layer(Kind.SUMMARY, room - given)]


def _after_reply(
    parts: Sequence[Part], previous: Request, held: float, room: float
) -> tuple[float, list[Layer]]:
    """How much older text is left, and the new layers."""
    size, growth = _size(parts), room - held
    written = previous.reply_size / USUAL_BYTES
    if growth < size / SPARSEST_BYTES:
        given = min(room, size / USUAL_BYTES)
        reply = min(room - given, written)
        return room - given - reply, [*_layer(Kind.REPLY, reply), *_spread(parts, given)]
    reply = min(max(previous.usage.output, written), growth - size / SPARSEST_BYTES)
    given = min(growth - reply, (size + FRAME_BYTES * len(parts)) / DENSEST_BYTES)
    layers = _spread(parts, given)
    if reply > 0:
        layers.insert(0, (_REPLY, reply, None))
    if (unknown := growth - reply - given) > 0:
        layers.append((_UNKNOWN, unknown, None))
    return held, layers


def _size(parts: Sequence[Part]) -> int:
    return parts[0].size if len(parts) == 1 else sum(part.size for part in parts)


def _usual(parts: Sequence[Part]) -> float:
    return _size(parts) / USUAL_BYTES


def _spread(parts: Sequence[Part], tokens: float) -> list[Layer]:
    if len(parts) == 1:
        return [(parts[0].source, tokens, parts[0])]
    whole = _size(parts) + FRAME_BYTES * len(parts)
    return [(x.source, tokens * (x.size + FRAME_BYTES) / whole, x) for x in parts]


def _layer(kind: Kind, tokens: float) -> list[Layer]:
    return [(source(kind), tokens, None)] if tokens > 0 else []


def _rates(step: _Step, each: Rates | None) -> tuple[float, float, float, float]:
    """The mean price of a token of the fixed prompt, of older text, of new text, and of output."""
    if each is None:
        return 0, 0, 0, 0
    usage, middle = step.request.usage, step.fixed + step.older
    new = _mean(usage, each, middle, usage.context)
    if middle < usage.cache_read + 1e-6:  # as in most requests
        return each.cache_read / 1e6, each.cache_read / 1e6, new, each.output / 1e6
    older = _mean(usage, each, step.fixed, middle)
    return _mean(usage, each, 0, step.fixed), older, new, each.output / 1e6


def _mean(usage: Usage, each: Rates, start: float, end: float) -> float:
    end = end if end > start + 1e-3 else start + 1e-3
    return context_cost(usage, each, start, end) / (end - start)
