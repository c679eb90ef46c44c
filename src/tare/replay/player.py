"""Stands in for the provider while one process runs."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from tare.gateway import ModelRequest, RawReply, refusal
from tare.gateway.recording import Unweighed
from tare.replay.matching import Matcher
from tare.replay.steps import Keeper, Original, Step

_NO_MATCH = "tare replay: no recorded reply fits this request; make a new recording if it is meant"


class Player:
    def __init__(
        self,
        originals: Sequence[Original],
        others: Sequence[Unweighed],
        keeper: Keeper,
        *,
        keep_requests: bool,
    ) -> None:
        self.steps: list[Step] = []
        self.answered: list[tuple[ModelRequest, int]] = []
        """Only with `keep_requests`."""
        self.others: Counter[str] = Counter()
        self.unanswered: list[str] = []
        self._matcher, self._keeper, self._keep = Matcher(originals), keeper, keep_requests
        self._replies: dict[tuple[str, bytes | None], deque[RawReply]] = defaultdict(deque)
        for other in others:
            for body in other.body, None:
                self._replies[named(other.method, other.path), body].append(other.raw)

    def answer(self, request: ModelRequest) -> RawReply:
        asked = self._keeper.asked(request)
        original = self._matcher.match(asked)
        self.steps.append(Step(asked, original))
        if not original:
            return refusal(400, _NO_MATCH)
        self._keeper.answered(request, original.reply)
        if self._keep:
            self.answered.append((request, original.position))
        return original.raw

    def answer_other(self, method: str, path: str, body: bytes) -> RawReply | None:
        """The reply to the same body, or else the next for that path."""
        name = named(method, path)
        self.others[name] += 1
        in_turn, same = self._replies.get((name, None)), self._replies.get((name, body))
        if name.endswith("/count_tokens") and not same:
            return None  # the gateway estimates it
        if not in_turn:
            self.unanswered += [name] * (method == "POST")
            return refusal(400, _NO_MATCH)
        reply = (same or in_turn)[0]
        for replies in filter(None, (same, in_turn)):
            replies.rotate(-1)
        return reply


def named(method: str, path: str) -> str:
    return f"{method} {path.partition('?')[0]}"
