"""Why the cost moved. Each request is set against its counterpart, and the causes add up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from tare.conversation import Usage, cost
from tare.conversation.cache import rules_of
from tare.gateway import Piece
from tare.gateway.apis.forms import BY_MODEL
from tare.replay.pricing import PARTS, Bill, CountedRequest, RequestPricer
from tare.replay.quoting import around, where_they_differ
from tare.replay.result import CauseId, CostCause, PromptPart
from tare.replay.steps import content
from tare.wording import counted, listed

SMALLEST_PER_CENT = 0.1
"""Reports show one decimal, so a smaller cause is left out."""
_LARGE_LOSS = 10
"""A request lost much from the cache if the greatest loss is at most this many times its own."""
NAMES: dict[PromptPart, str] = {
    "tools": "the tools' definitions",
    "system-prompt": "the system prompt",
    "user-messages": "the user's messages",
    "tool-results": "the tools' results",
    "replies": "the model's earlier replies",
    "media": "the pictures and files",
    "unexplained": "what only the provider's count shows",
}
_find_time = lru_cache(maxsize=256)(re.compile(r"(?<![\d:])[0-2]\d:[0-5]\d:[0-5]\d").search)


class Counterparts(NamedTuple):
    """A request of the old side, and the request of the new side that got the same reply."""

    old: CountedRequest
    new: CountedRequest

    @property
    def lost_reads(self) -> int:
        """Tokens that were read from the cache, and are now paid for in full."""
        old, new = self.old.usage, self.new.usage
        fewer = old.cache_read - new.cache_read
        return max(0, min(fewer, new.context - old.context + fewer))


def counterparts(
    old: Sequence[CountedRequest], new: Sequence[CountedRequest]
) -> list[Counterparts]:
    by_place = {request.place: request for request in old}
    return [Counterparts(by_place[x.place], x) for x in new if x.place in by_place]


def model_changes(pairs: Sequence[Counterparts]) -> list[tuple[str, str]]:
    return [(old.model, new.model) for old, new in pairs if old.model != new.model]


def find(old: Bill, new: Bill, pricer: RequestPricer) -> tuple[CostCause, ...]:
    """Split the change in cost into its causes, with the largest rise first."""
    pairs = counterparts(old.requests, new.requests)
    costs_by_cause: dict[CauseId, float] = defaultdict(float)
    tokens: Counter[CauseId] = Counter()
    for pair in pairs:
        for cause, amount, grown in _differences(pair, pricer):
            costs_by_cause[cause] += amount
            tokens[cause] += grown
    before = pricer.cost(old)
    costs_by_cause["embeddings"] = pricer.embedding_cost(new) - pricer.embedding_cost(old)
    costs_by_cause["requests"] = pricer.cost(new) - before - sum(costs_by_cause.values())
    found = []
    for cause, amount in costs_by_cause.items():
        if before and abs(per_cent := 100 * amount / before) >= SMALLEST_PER_CENT:
            described = CostCause(cause, round(per_cent, 2), "")
            if cause == "cache":
                found.append(_cache_cause(described, pairs))
            elif cause == "requests":
                text = _of_requests(len(old.requests), len(new.requests))
                found.append(replace(described, text=text))
            elif cause == "embeddings":
                text = f"Tokens embedded: {new.embedded.total():,}, from {old.embedded.total():,}"
                found.append(replace(described, text=text))
            else:
                found.append(replace(described, text=_in_words(cause, tokens[cause], pairs)))
    return tuple(sorted(found, key=lambda x: -x.per_cent))


def _differences(pair: Counterparts, pricer: RequestPricer) -> Iterator[tuple[CauseId, float, int]]:
    """Each cause of one pair's change, with its dollars and tokens. Tokens count at the
    old rates.
    """
    old, new = pair
    rates = pricer.rates(old)
    dearer_rates = cost(new.usage, pricer.rates(new)) - cost(new.usage, rates)
    otherwise: CauseId = "long-context" if _service(old) == _service(new) else "service"
    yield otherwise if old.model == new.model else "model", dearer_rates, 0
    before, after = _by_price(old), _by_price(new)
    longer = _pieces_by_model(new) > _pieces_by_model(old)
    for part in before.keys() | after.keys():
        changes = [b - a for a, b in zip(before[part], after[part], strict=True)]
        # New tokens cost what the kinds that grew cost. The rest only moved between kinds.
        grown = sum(changes)
        along = [x if x * grown > 0 else 0 for x in changes]
        growth = grown * cost(_usage(*along), rates) / sum(along) if grown else 0
        in_history = longer and part not in ("tools", "system-prompt")
        yield "history" if in_history else part, growth, grown
        yield "cache", cost(_usage(*changes), rates) - growth, 0


def _by_price(request: CountedRequest) -> dict[PromptPart, list[int]]:
    """Each part's tokens: read from the cache, written for an hour, written, and uncached.

    The four kinds follow each other through the prompt, in that order.
    """
    usage = request.usage
    ends = [usage.cache_read + x for x in (0, usage.cache_write_1h, usage.cache_write)]
    found: dict[PromptPart, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    at = 0
    parts: list[PromptPart] = ["unexplained", *(PARTS[piece.kind] for piece in request.pieces)]
    for part, size in zip(parts, (request.sized.unexplained, *request.sized.sizes), strict=True):
        end = at + size
        for kind, limit in enumerate((*ends, end)):
            if (taken := min(end, limit) - at) > 0:
                found[part][kind] += taken
                at += taken
    return found


def _usage(read: int, for_an_hour: int, written: int, uncached: int) -> Usage:
    return Usage(uncached, written + for_an_hour, read, cache_write_1h=for_an_hour)


def _service(request: CountedRequest) -> str:
    tier, region = request.service
    tier = tier or "standard"
    return f"{tier} in {region}" if region else tier


def _pieces_by_model(request: CountedRequest) -> int:
    return sum(piece.kind in BY_MODEL for piece in request.pieces)


def _of_requests(old: int, new: int) -> str:
    if new == old:
        return f"Other requests: {new:,}, from {old:,}"
    return f"{'More' if new > old else 'Fewer'} requests: {new:,}, from {old:,}"


def _in_words(cause: CauseId, tokens: int, pairs: Sequence[Counterparts]) -> str:
    size = f"{counted(round(abs(tokens) / len(pairs)), 'token')} a request"
    if cause == "model":
        changes = dict.fromkeys(model_changes(pairs))
        return f"Another model: {listed(f'{new} for {old}' for old, new in changes)}"
    if cause == "service":
        services = ((_service(old), _service(new)) for old, new in pairs)
        before, after = next((was, now) for was, now in services if was != now)
        return f"Another service: {after} for {before}"
    if cause == "long-context":
        return "Requests crossed the size at which the provider's prices change"
    if cause == "history":
        return f"More of the conversation's history is sent again: {size}"
    name = next(name for part, name in NAMES.items() if part == cause)
    return f"{name.capitalize()} {'grew' if tokens >= 0 else 'shrank'} by {size}"


def _cache_cause(cause: CostCause, pairs: Sequence[Counterparts]) -> CostCause:
    """Say why the cache costs more or less than before."""
    if cause.per_cent < 0:
        return replace(cause, text="The cache is put to better use")
    most = max(pair.lost_reads for pair in pairs)
    if not most:
        return replace(cause, text="More is written to the cache, or kept for longer")
    # The first request that lost much; a later one may only repeat its loss.
    at = next(at for at, pair in enumerate(pairs) if _LARGE_LOSS * pair.lost_reads >= most)
    old, new = pairs[at]
    reads_at_marks = new.needs_marks or not new.prompt.implicit_mark
    if reads_at_marks and not _marks(new):
        return replace(cause, text="The prompt is no longer marked for caching")
    smallest = rules_of(new.model).smallest
    cached = new.usage.context - new.usage.input if new.needs_marks else new.usage.context
    if cached < smallest or old.usage.cache_read < smallest:
        text = f"{new.model} caches no prefix under {smallest:,} tokens, and this one is shorter"
        return replace(cause, text=text)
    # The request whose prefix this one used to read shows what stands in the way now.
    earlier = [x for x in reversed(pairs[:at]) if x.old.model == old.model]
    writer = max(
        earlier, key=lambda x: _common_prefix_length(x.old.pieces, old.pieces), default=pairs[at]
    ).new
    if writer.model != new.model:
        return replace(cause, text="Requests now go to different models, which share no cache")
    if writer.prompt.cache_key != new.prompt.cache_key:
        return replace(cause, text="The prompt_cache_key varies, and each key has its own cache")
    place = _common_prefix_length(writer.pieces, new.pieces)
    lost_mark = _marks(new) < _marks(old)
    wanted = not (reads_at_marks or lost_mark) or any(x.cache_seconds for x in new.pieces[place:])
    if wanted and place < min(len(writer.pieces), len(new.pieces)):
        return _broken_prefix(cause, writer, new, place)
    return replace(cause, text="The cache marks cover less of the prompt")


def _marks(request: CountedRequest) -> int:
    return sum(bool(piece.cache_seconds) for piece in request.pieces)


def _broken_prefix(
    cause: CostCause, first: CountedRequest, then: CountedRequest, place: int
) -> CostCause:
    """Name the piece at `place`, where the request `then` stops sharing a prefix with `first`."""
    tools = [[x for x in request.pieces if x.kind == "tool"] for request in (first, then)]
    one, other = first.pieces[place], then.pieces[place]
    if "tool" in (one.kind, other.kind):
        names = [", ".join(x.name for x in listing) for listing in tools]
        if Counter(map(content, tools[0])) == Counter(map(content, tools[1])):
            between = "requests" if first.place.run == then.place.run else "runs"
            text = f"The tools' order varies between {between}, which breaks the cache"
            return CostCause("tool-order", cause.per_cent, text, where_they_differ(*names))
        if names[0] != names[1]:
            text = "The list of tools changes, which breaks the cache"
            return CostCause("cache-prefix", cause.per_cent, text, where_they_differ(*names))
    text = f"Text that changes in {NAMES[PARTS[one.kind]]} breaks the cache"
    return CostCause("cache-prefix", cause.per_cent, text, where_they_differ(one.text, other.text))


def _common_prefix_length(one: Sequence[Piece], other: Sequence[Piece]) -> int:
    """How many pieces two prompts have in common at their start."""
    differing = (
        at for at, (x, y) in enumerate(zip(one, other, strict=False)) if content(x) != content(y)
    )
    return next(differing, min(len(one), len(other)))


def new_time_in_prompt(pairs: Sequence[Counterparts]) -> str:
    """Quote a time of day that is new in the system prompt.

    It would break the cache in real use, but a replay can be over before the clock ticks.
    """
    for old, new in pairs:
        still_read = old.usage.cache_read and new.usage.cache_read
        if still_read and not _time_in(old) and (found := _time_in(new)):
            return around(found.string, found.start())
    return ""


def _time_in(request: CountedRequest) -> re.Match[str] | None:
    texts = (piece.text for piece in request.pieces if piece.kind == "system")
    return next(filter(None, map(_find_time, texts)), None)
