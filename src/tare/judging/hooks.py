"""A stretch's results offered to savers in turn, and each cut checked against what all leave."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from tare.errors import SetupError
from tare.evidence import family_of, may_be_ignored, reaches
from tare.hosts import ToolCall
from tare.judging.costs import ResultCost
from tare.judging.needs import ResultPlace, ShortenedResult, is_missed, is_tested
from tare.judging.outcomes import ResultOutcome, SampleDraw
from tare.judging.result_replay import ResultReplayer, UncountedResult
from tare.judging.stack_member import StackMember
from tare.judging.texts import StretchText
from tare.savers import SaverFault

T = TypeVar("T")


class CheckedResult(NamedTuple):
    """A sampled result that has been through the savers' hooks."""

    uncounted: UncountedResult
    redirection: float = 0.0
    """What it cost that a hook refused the plain call."""

    def draw(self) -> SampleDraw:
        draw, outcome = self.uncounted.draw(), self.uncounted.outcome
        gain = draw.gain - self.redirection
        if self.redirection or outcome.status == "replayed":
            outcome.calls_cost = outcome.taken * outcome.result.cost - gain
        return draw._replace(gain=gain)


class SaverHook:
    """Offers one stretch's results to one saver, under one strategy, each only once."""

    def __init__(self, member: StackMember, strategy: str, text: StretchText) -> None:
        assert member.driver
        self.member, self._strategy, self._text = member, strategy, text
        self._driver, self.replayer = member.driver, ResultReplayer(member.driver, strategy, text)
        self._enforced: dict[ResultPlace, bool] = {}

    def takes(self, place: ResultPlace, *, always_called: bool) -> bool:
        """Whether the saver would have handled this result."""
        if may_be_ignored(self.member.saver.role) and not always_called:
            return self._enforces(place)
        return self.noting_fault(lambda: self.replayer.replay(place)) != "left alone"

    def redirection(self, result: ResultCost, place: ResultPlace) -> float:
        """Prices a hook's refusal: one more request, and another to look the tool up at first."""
        if not self._enforced.get(place):
            return 0.0
        stretch = self._text.stretch
        tokens = self.member.lookup_tokens(stretch.conversation, self._strategy)
        earlier = (x for x in map(stretch.place_of, stretch.results) if x < place)
        if not tokens or any(map(self._enforces, earlier)):
            return result.retry
        return 2 * result.retry + tokens * result.token

    def noting_fault(self, question: Callable[[], T]) -> T:
        """Notes any fault on this saver, even if it was asked for another saver's sake."""
        try:
            return question()
        except SetupError as error:
            self.member.fault = self.member.fault or str(error)
            raise

    def _enforces(self, place: ResultPlace) -> bool:
        if place not in self._enforced:
            self._enforced[place] = self.noting_fault(lambda: self._ask_hook(place))
        return self._enforced[place]

    def _ask_hook(self, place: ResultPlace) -> bool:
        part = self._text.part(place)
        use, source = part.use, part.source
        if not (use and reaches(self.member.saver.role, source.kind, family_of(source))):
            return False
        call = ToolCall.bash(use.command) if use.command else ToolCall(use.name, use.arguments)
        try:
            return self._driver.enforces(call, in_subagent=self._text.stretch.conversation.subagent)
        except Exception:  # its message may quote the transcript
            raise SaverFault("its hook failed on a recorded call") from None


class HookChain:
    """Gives each result to the first saver whose hook takes it. Raises `SaverFault`."""

    def __init__(
        self, savers: Sequence[SaverHook], text: StretchText, *, always_called: bool
    ) -> None:
        self._savers, self._text, self._always_called = savers, text, always_called

    def check(self, result: ResultCost, scale: float) -> CheckedResult:
        """Replays a result, and sees whether the cut lost something that the agent needed."""
        place = self._text.stretch.place_of(result)
        if not (taker := self._taker(place)):
            return CheckedResult(UncountedResult(ResultOutcome(result, "left alone"), scale))
        redirection = 0.0 if self._always_called else taker.redirection(result, place)
        replayed = taker.noting_fault(lambda: taker.replayer.replay(place))
        if isinstance(replayed, str):
            outcome = ResultOutcome(result, replayed, missed=replayed == "failed")
            return CheckedResult(UncountedResult(outcome, scale), redirection)
        outcome = ResultOutcome(result, "replayed", saver=taker.member.saver.name)
        if taker.replayer.shortened(place):
            # Other results are replayed only as needed, so the needs with the fewest come first.
            needs = sorted(self._text.needs.get(place, ()), key=lambda x: len(x.suppliers))
            lost = any(is_missed(need, self._shortened) for need in needs)
            outcome.cut, outcome.missed = True, lost or not replayed.shown.strip()
            outcome.checked = lost or any(is_tested(need, self._shortened) for need in needs)
        return CheckedResult(
            UncountedResult(outcome, scale, (self._text.part(place), replayed)), redirection
        )

    def _taker(self, place: ResultPlace) -> SaverHook | None:
        always = self._always_called
        return next((x for x in self._savers if x.takes(place, always_called=always)), None)

    def _shortened(self, place: ResultPlace) -> ShortenedResult | None:
        taker = self._taker(place)
        return taker.noting_fault(lambda: taker.replayer.shortened(place)) if taker else None
