"""Requests whose tokens a host recorded only as one total."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.conversation import Request, Usage
from tare.conversation.record import Unrecorded

MOST_REQUESTS = 20_000
"""No session makes more, so a greater count is damage, and must not fill the memory."""


def usage_from_context(context: int, cache_read: int, cache_write: int, output: int) -> Usage:
    """Makes a usage from the counts of a format whose input includes both caches."""
    read = min(context, cache_read)
    write = min(context - read, cache_write)
    return Usage(context - read - write, write, read, output)


def usage_beyond(total: Usage, known: Usage) -> Usage:
    """Gives what a total holds beyond the usage that is already known."""
    return Usage(
        max(0, total.input - known.input),
        max(0, total.cache_write - known.cache_write),
        max(0, total.cache_read - known.cache_read),
        max(0, total.output - known.output),
    )


def share_out(total: Usage, requests: Sequence[Request]) -> None:
    """Adds an even share of the total to each, to the token.

    As one request, a total would pay a long context's higher price, and count as one.
    """
    counts = total.input, total.cache_write, total.cache_read, total.output
    for index, request in enumerate(requests):
        share = Usage(*((count + index) // len(requests) for count in counts))
        request.usage = Usage.sum([request.usage, share])
        request.unrecorded = Unrecorded.CONTEXT


def split(request: Request, count: int) -> list[Request]:
    """Divides a record that sums `count` requests into that many even ones."""
    keys = (f"{request.message_id} {index}" for index in range(min(count, MOST_REQUESTS)))
    shares = [replace(request, usage=Usage(), message_id=request.message_id and x) for x in keys]
    share_out(request.usage, shares)
    return shares
