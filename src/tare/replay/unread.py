"""Requests that tare cannot read. Their cost is unknown, so they must be the recorded ones."""

import hashlib
import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tare.conversation import BYTES_A_TOKEN
from tare.gateway import RawReply
from tare.gateway.apis import as_json, is_free, unweighed
from tare.gateway.recording import OtherExchange
from tare.replay.field_differences import IgnoredFields
from tare.replay.quoting import opening
from tare.replay.result import Divergence

_COUNTS_TOKENS = re.compile(r"(/count_tokens|/input_tokens|:countTokens)$")
_BOUNDARY = re.compile(rb"\A--([^\r\n]+)\r\n")
_CHANGED = "A request that tare cannot price is new, changed or sent more often"
_MISSING = "A recorded request that tare cannot price was not sent"


class UnreadReplies:
    """Gives out the replies to such requests, and to the free ones, to one process."""

    def __init__(self, recorded: Sequence[OtherExchange], ignored: IgnoredFields) -> None:
        self._ignored = ignored
        self._free: dict[tuple[str, bytes | None], deque[RawReply]] = defaultdict(deque)
        self._paid: dict[tuple[str, bytes], deque[RawReply]] = defaultdict(deque)
        self.refused: list[str] = []
        self.asked: Counter[str] = Counter()
        self.answered = 0
        """How many of those that may cost something got their reply."""
        for other in recorded:
            name = request_name(other.method, other.path)
            if is_free(other.method, other.path):
                self._free[name, other.body].append(other.raw)
                self._free[name, None].append(other.raw)
            else:
                self._paid[name, self._digest(other.body)].append(other.raw)

    def answer(self, method: str, path: str, body: bytes) -> RawReply | None:
        """The recorded reply to a request, or None if there is none."""
        name = request_name(method, path)
        self.asked[name] += 1
        if is_free(method, path):
            return self._answer_free(name, body)
        if replies := self._paid.get((name, self._digest(body))):
            self.answered += 1
            return replies.popleft()
        self.refused.append(name)
        return None

    def divergences(self) -> Iterator[Divergence]:
        yield from (Divergence("unread-request", _CHANGED, opening(x)) for x in self.refused)
        for (name, _), replies in self._paid.items():
            for _ in (raw for raw in replies if raw.status < 400):
                yield Divergence("unused-reply", _MISSING, opening(name))

    def _answer_free(self, name: str, body: bytes) -> RawReply | None:
        """The reply to the same body, or else the next for that path."""
        replies = self._free.get((name, body))
        if not replies and _COUNTS_TOKENS.search(name):
            tokens = len(body) // BYTES_A_TOKEN
            return as_json({"totalTokens" if ":" in name else "input_tokens": tokens})
        if not (replies := replies or self._free.get((name, None))):
            return None
        return replies.popleft() if len(replies) > 1 else replies[0]  # a poll stays finished

    def _digest(self, body: bytes) -> bytes:
        """Hash a body so that its spelling, its free fields and a form's boundary make no
        difference.
        """
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(body), dict):
                leaves = unweighed.of_request(fields)
                body = repr(sorted(x for x in leaves if not self._ignored.covers(x.name))).encode()
        if found := _BOUNDARY.match(body):
            body = body.replace(found[1], b"")
        return hashlib.sha256(body).digest()


def request_name(method: str, path: str) -> str:
    return f"{method} {path.partition('?')[0]}"
