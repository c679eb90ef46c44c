"""What a period's requests show of each host's settings, which no transcript records as such."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest

import msgspec

from tare.conversation import BYTES_A_TOKEN, Conversation, Kind
from tare.conversation.cache import rules_of

_SIZES_KEPT = 100
"""Only this many of the largest sizes are kept. A limit shows in those, and results stay small."""


class ObservedSettings(msgspec.Struct, frozen=True, kw_only=True):
    """What one host's requests show of its settings.

    Subagents are left out, since they may have settings of their own.
    """

    host: str
    requests: int
    main_model: str
    main_model_requests: int
    compacted_at: tuple[int, ...]
    """The largest contexts that the host compacted, in tokens. The user's /compact is left out."""
    largest_contexts: tuple[int, ...]
    """The largest sizes that a context reached before a compaction or its end."""
    written_tokens: int
    """The tokens written to a cache whose lifetime the client chooses."""
    written_for_an_hour: int
    shell_results: int
    largest_shell_results: tuple[int, ...]
    """The sizes of the largest shell results, in tokens of four bytes."""


def observe(conversations: Sequence[Conversation]) -> tuple[ObservedSettings, ...]:
    hosts: defaultdict[str, list[Conversation]] = defaultdict(list)
    for conversation in conversations:
        if not conversation.subagent and any(x.billed for x in conversation.requests):
            hosts[conversation.host].append(conversation)
    return tuple(_observe(host, hosts[host]) for host in sorted(hosts))


def _observe(host: str, conversations: Sequence[Conversation]) -> ObservedSettings:
    billed = [x for conversation in conversations for x in conversation.requests if x.billed]
    [(model, count)] = Counter(x.model for x in billed).most_common(1)
    marked = [x.usage for x in billed if rules_of(x.model).needs_marks]
    results = [part.size for x in billed for part in x.added if part.source.kind is Kind.SHELL]
    peaks = [peak for x in conversations for peak in _peaks(x)]
    return ObservedSettings(
        host=host,
        requests=len(billed),
        main_model=model,
        main_model_requests=count,
        compacted_at=tuple(nlargest(_SIZES_KEPT, (size for size, compacted in peaks if compacted))),
        largest_contexts=tuple(nlargest(_SIZES_KEPT, (size for size, _ in peaks))),
        written_tokens=sum(x.cache_write for x in marked),
        written_for_an_hour=sum(x.cache_write_1h for x in marked),
        shell_results=len(results),
        largest_shell_results=tuple(
            round(x / BYTES_A_TOKEN) for x in nlargest(_SIZES_KEPT, results)
        ),
    )


def _peaks(conversation: Conversation) -> Iterator[tuple[int, bool]]:
    """The period's largest context in each stretch, and whether the host then compacted it."""
    peak = 0
    for request in conversation.requests:
        if request.compacted and peak:
            yield peak, request.billed and request.invoked != "/compact"
            peak = 0
        if request.billed:
            peak = max(peak, request.usage.context)
    if peak:
        yield peak, False
